import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import manifest from "../../../package.json" with { type: "json" };
import { cluster, CLUSTER_FLAGS, kubectl } from "../support/cluster.ts";
import { readManifests } from "../support/manifests.ts";
import { createNamespace } from "../support/namespace.ts";
import { OPERATOR, stopInstalledOperator } from "../support/operator.ts";
import { ROOT, run, tool } from "../support/process.ts";
import { waitReady } from "../support/status.ts";

const cwd = mkdtempSync(join(tmpdir(), "package-"));
afterAll(() => rmSync(cwd, { recursive: true }));

const install = (prefix: string, source: string) =>
  run(
    "npm",
    ["install", "--global", "--no-audit", "--prefer-offline", "--prefix", join(cwd, prefix), source],
    { cwd },
  );

const SHIPPED = ["dist/bin/krb-operator.js.map", "dist/THIRD-PARTY-NOTICES.txt"];
let inImage: string[];

beforeAll(async () => {
  const exec = ["exec", "-n", OPERATOR, `deployment/${OPERATOR}`, "--"];
  inImage = await Promise.all(SHIPPED.map((path) => kubectl(...exec, "cat", `/app/${path}`)));
  await run("npm", ["pack", "--pack-destination", cwd]);
  await install("pack", `./krb-operator-${manifest.version}.tgz`);
  await install("git", `git+${pathToFileURL(ROOT).href.replace(/\/$/, "")}`);
  await stopInstalledOperator();
});

test.each(["pack", "git", "image"])(
  "the source map and the third-party notices are in the %s install",
  (source) => {
    const root = join(cwd, source, "lib/node_modules/krb-operator");
    const [map, notices] =
      source === "image" ? inImage : SHIPPED.map((path) => readFileSync(join(root, path), "utf8"));
    expect(JSON.parse(map).sources).toContain("../../src/runtime/controller.ts");
    expect(notices).toMatch(/^Name: effect$/m);
  },
);

test.each([
  { source: "pack", ending: "SIGTERM" },
  { source: "git", ending: "a lost lease" },
])(
  "installed from $source, it serves the example from outside the cluster until $ending",
  async ({ source, ending }) => {
    const bin = join(cwd, source, "bin");
    const ns = await createNamespace(source);
    const env = { ...process.env, KRB_OPERATOR_KDC_IMAGE: cluster.kdcImage, KRB5_IMAGE: "old:1" };
    const flags = [
      "--namespaces",
      ns.name,
      "--lease-namespace",
      ns.name,
      "--leader-elect",
      "--port=0",
      "--bind-address=127.0.0.1",
    ];
    const child = spawn(join(bin, "krb-operator"), ["run", ...CLUSTER_FLAGS, ...flags], {
      cwd,
      env,
      stdio: ["ignore", "pipe", "inherit"],
    });
    const closed = once(child, "close");
    onTestFinished(() => void child.kill("SIGKILL"));
    const logs = [];
    createInterface(child.stdout).on("line", (line) => logs.push(JSON.parse(line)));

    const objects = await Promise.all(
      readManifests("examples/quickstart.yaml").map((object) => ns.apply(object)),
    );
    await Promise.all(objects.map((object) => waitReady(object)));
    expect(logs[0]).toMatchObject({ level: "warn", msg: expect.stringContaining("KRB5_IMAGE is not used") });

    const plugin = { cwd, env: { PATH: bin + delimiter + process.env.PATH } };
    const withPlugin = async (...args: string[]) => run(await tool("kubectl"), args, plugin);
    expect(await withPlugin("krb", "check", ...CLUSTER_FLAGS, "-n", ns.name)).toBe(
      "3 of 3 logins worked. No problems.\n",
    );
    expect(await withPlugin("krb", "--help")).toContain("kubectl krb COMMAND");

    if (ending === "SIGTERM") child.kill();
    else await ns.patch("Lease", "krb-operator", { spec: { holderIdentity: "another" } });
    expect([(await closed)[0], logs.at(-1)]).toMatchObject(
      ending === "SIGTERM"
        ? [0, { msg: "Stopped" }]
        : [1, { level: "fatal", msg: "Lost the lease krb-operator: another holds it." }],
    );
  },
);
