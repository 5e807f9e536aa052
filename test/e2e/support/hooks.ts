import { afterAll, afterEach } from "vitest";
import { lockOperator } from "./lock.ts";
import { type Namespace, namespaces } from "./namespace.ts";
import { operatorLogs } from "./operator.ts";
import { describeStatus } from "./status.ts";

const SHOWN = 10;

/** What someone would look up first: unready objects, warnings and the operator's last words. */
async function troubleIn(namespace: Namespace): Promise<string[]> {
  const objects = (
    await Promise.all(["KrbServer", "ExternalKdc", "Principals"].map((kind) => namespace.list(kind)))
  ).flat();
  const warnings = (await namespace.list("Event")).filter((event) => event.type === "Warning");
  const logs = (await operatorLogs()).split("\n").filter((line) => line.includes(namespace.name));
  return [
    objects.filter((object) => !object.status?.processed).map(describeStatus),
    warnings.map((event) => `${event.involvedObject.name}: ${event.reason}: ${event.message}`),
    logs,
  ].flatMap((lines) => lines.slice(-SHOWN));
}

/** The hooks of one test file. `restore` runs once its tests have ended. */
export async function shareCluster(mode: "shared" | "exclusive", restore?: () => Promise<void>) {
  const unlock = await lockOperator(mode);

  afterEach(async ({ task }) => {
    if (task.result?.state !== "fail") return;
    for (const namespace of [...namespaces].slice(-3)) {
      const lines = await troubleIn(namespace).catch((error) => [`no report: ${error}`]);
      console.error([`--- namespace ${namespace.name}`, ...lines].join("\n"));
    }
  });

  afterAll(async () => {
    try {
      await restore?.();
    } finally {
      const disposable = process.env.KRB_TEST_KEEP ? [] : [...namespaces];
      await Promise.all(disposable.map((namespace) => namespace.dispose())).finally(unlock);
    }
  });
}
