import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect } from "vitest";
import { leaderPod, OPERATOR, operatorEndpoint } from "./operator.ts";
import { ROOT, tool } from "./process.ts";

export const shipped = (name: string) => join(ROOT, "deploy/chart/monitoring", name);

async function listen(server: Server): Promise<string> {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return `127.0.0.1:${(server.address() as AddressInfo).port}`;
}

export type Prometheus = Awaited<ReturnType<typeof startPrometheus>>;

/** A Prometheus on the host that has the chart's rules, and scrapes the leader every 2 s. */
export async function startPrometheus() {
  const folder = mkdtempSync(join(tmpdir(), "prometheus-"));
  // The host has no route to pods, so each scrape goes through the API server.
  const relay = createServer((_, response) => {
    leaderPod()
      .then((pod) => operatorEndpoint(pod, "/metrics"))
      .then((text) => response.writeHead(200, { "content-type": "text/plain; version=0.0.4" }).end(text))
      .catch(() => response.writeHead(502).end());
  });
  // A ServiceMonitor gives its targets these labels.
  const target = { targets: [await listen(relay)], labels: { namespace: OPERATOR, pod: "leader" } };
  const config = {
    global: { scrape_interval: "2s", evaluation_interval: "2s" },
    scrape_configs: [{ job_name: "krb-operator", static_configs: [target] }],
    rule_files: [shipped("rules.yaml")],
  };
  writeFileSync(join(folder, "config"), JSON.stringify(config));
  const spare = createServer();
  const program = await tool("prometheus");
  const address = await listen(spare);
  await once(spare.close(), "close");
  const flags = ["--config.file=config", "--storage.tsdb.path=data", `--web.listen-address=${address}`];
  const child = spawn(program, flags, { cwd: folder, stdio: "ignore" });

  async function ask(path: string, parameters = {}) {
    const url = `http://${address}/api/v1/${path}?${new URLSearchParams(parameters).toString()}`;
    const answer: any = await (await fetch(url)).json();
    expect(answer).toMatchObject({ status: "success" });
    return answer.data;
  }

  return {
    ask,
    values: async (query: string): Promise<number[]> =>
      (await ask("query", { query })).result.map(({ value }: any) => Number(value[1])),
    /** The pending and firing alerts about the servers of a namespace. */
    alertsIn: async (namespace: string): Promise<any[]> =>
      (await ask("alerts")).alerts.filter(({ labels }: any) => labels.server_namespace === namespace),
    async stop() {
      if (child.kill()) await once(child, "close");
      relay.close().closeAllConnections();
      rmSync(folder, { recursive: true });
    },
  };
}
