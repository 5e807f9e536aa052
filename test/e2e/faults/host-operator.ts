import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Api } from "../support/api.ts";
import { cliPath } from "../support/cli.ts";
import { cluster } from "../support/cluster.ts";
import { request } from "../support/http.ts";
import { OPERATOR } from "../support/operator.ts";
import { FaultyProxy } from "./proxy.ts";

async function writeKubeconfig(path: string, server: string, [namespace, account]: string[]) {
  const tokens = await new Api(namespace).path("ServiceAccount", `${account}/token`);
  const { token } = (await request("POST", tokens, { spec: { expirationSeconds: 86_400 } })).status;
  const config = {
    apiVersion: "v1",
    kind: "Config",
    // The client library takes an http:// address only with this flag.
    clusters: [{ name: "proxy", cluster: { server, "insecure-skip-tls-verify": true } }],
    users: [{ name: "operator", user: { token } }],
    contexts: [{ name: "proxy", context: { cluster: "proxy", user: "operator", namespace } }],
    "current-context": "proxy",
  };
  writeFileSync(path, JSON.stringify(config), { mode: 0o600 });
}

/** The built operator as a process of the test's, behind a proxy, under the chart's ServiceAccount. */
export async function createHostOperator(flags: string[], account = [OPERATOR, OPERATOR]) {
  const proxy = new FaultyProxy();
  const folder = mkdtempSync(join(tmpdir(), "krb-operator-"));
  const kubeconfig = join(folder, "kubeconfig");
  const program = await cliPath();
  await writeKubeconfig(kubeconfig, await proxy.listen(), account);
  const settings = [
    `--kubeconfig=${kubeconfig}`,
    "--bind-address=127.0.0.1",
    "--port=0",
    `--kdc-image=${cluster.kdcImage}`,
  ];

  let log = "";
  let child: ChildProcess | undefined;
  let ended: Promise<number | null> = Promise.resolve(null);
  const kill = (signal: NodeJS.Signals = "SIGKILL") => {
    child?.kill(signal);
    return ended;
  };

  return {
    proxy,
    kill,
    /** Starts it unless it runs. Its name stays the same, as a restarted container's does. */
    start(): void {
      if (child) return;
      child = spawn(process.execPath, [program, "run", "--log-level=debug", ...settings, ...flags], {
        env: { POD_NAME: "host-operator" },
        stdio: ["ignore", "pipe", "pipe"],
      });
      for (const stream of [child.stdout!, child.stderr!]) {
        stream.setEncoding("utf8").on("data", (text) => (log += text));
      }
      ended = once(child, "close").then(([code]) => {
        child = undefined;
        return code;
      });
    },
    /** The exit code, once it has ended. */
    ended: () => ended,
    /** All that its processes have printed. */
    log: () => log,
    async metrics(): Promise<string> {
      const { port } = JSON.parse(log.match(/^.*"Starting".*$/gm)!.at(-1)!);
      return (await fetch(`http://127.0.0.1:${port}/metrics`)).text();
    },
    async dispose(): Promise<void> {
      proxy.set("clear");
      await kill("SIGTERM");
      proxy.close();
      rmSync(folder, { recursive: true, force: true });
    },
  };
}

export type HostOperator = Awaited<ReturnType<typeof createHostOperator>>;
