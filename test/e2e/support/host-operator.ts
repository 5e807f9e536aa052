import { spawn } from "node:child_process";
import { once } from "node:events";
import { onTestFinished } from "vitest";
import { cliPath } from "./cli.ts";
import { CLUSTER_FLAGS, cluster } from "./cluster.ts";
import type { Namespace } from "./namespace.ts";

/**
 * Runs the operator on the host for one namespace, until the test ends. Unlike a pod, which always gets
 * SIGTERM first, it can be killed outright: that is what the function it gives does.
 */
export async function runOperator(namespace: Namespace, ...flags: string[]): Promise<() => Promise<void>> {
  const settings = [`--namespaces=${namespace.name}`, `--kdc-image=${cluster.kdcImage}`, ...flags];
  const alone = [
    "--leader-elect=false",
    "--manage-crds=false",
    "--bind-address=127.0.0.1",
    "--port=0",
    "--log-level=error",
  ];
  const child = spawn(process.execPath, [await cliPath(), "run", ...CLUSTER_FLAGS, ...alone, ...settings], {
    stdio: ["ignore", "inherit", "inherit"],
  });
  const closed = once(child, "close");
  const kill = async () => {
    child.kill("SIGKILL");
    await closed;
  };
  onTestFinished(kill);
  return kill;
}
