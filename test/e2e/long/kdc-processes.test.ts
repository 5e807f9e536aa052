import { expect, test } from "vitest";
import { startDriver, targetOf } from "../../bench/logins/driver-pod.ts";
import { eventually } from "../support/eventually.ts";
import { waitKdcProcesses } from "../support/kdc-processes.ts";
import { secretData } from "../support/manifests.ts";
import { createNamespace, type Namespace } from "../support/namespace.ts";
import { createRealm, inKdc } from "../support/realm.ts";
import { annotate, waitRotation } from "../support/rotation.ts";
import { processesOf } from "../support/volume.ts";

const BOTH = ["krb-0", "krb-replica-0"];

async function createKdcs(prefix: string, spec: object) {
  const ns = await createNamespace(prefix);
  const [{ server, keytab }, drive] = await Promise.all([
    createRealm(ns, "krb", spec, ["alice"]),
    startDriver(ns),
  ]);
  /** So many logins reach every process. */
  async function expectLogins(pod: string) {
    const target = await targetOf(ns, pod, secretData(keytab)["krb5.keytab"]);
    expect(await drive({ ...target, work: "storm", count: 200 })).toMatchObject({ unanswered: 0 });
  }
  return { ns, server, expectLogins };
}

const waitRestarted = (ns: Namespace, pod: string) =>
  eventually(async () => {
    const { containerStatuses } = (await ns.get("Pod", pod)).status;
    expect(containerStatuses.find(({ name }) => name === "kdc")).toMatchObject({
      restartCount: 1,
      ready: true,
    });
  });

test.concurrent.each(BOTH)("one frozen process fails the probes of %s, which is restarted", async (pod) => {
  const { ns, expectLogins } = await createKdcs("frozen-one", { replicas: BOTH.indexOf(pod) + 1 });
  const pids = await waitKdcProcesses(ns, pod);
  await inKdc(ns, pod, 'kill -STOP "$1"', pids[4]);
  await eventually(async () => {
    const states = (await processesOf(ns, pod, "krb5kdc")).map(([, state]) => state);
    expect(states).not.toContain("T");
  }, 60_000);
  await waitRestarted(ns, pod);
  await waitKdcProcesses(ns, pod);
  await expectLogins(pod);
});

test.concurrent("no process outlives the script that started it", async () => {
  const { ns, expectLogins } = await createKdcs("orphans", { replicas: 2 });
  for (const pod of BOTH) {
    const pids = await waitKdcProcesses(ns, pod);
    // The end of the container may end this command too.
    await inKdc(ns, pod, 'read -r _ _ _ parent _ <"/proc/$1/stat" && kill -KILL "$parent"', pids[0]).catch(
      () => {},
    );
    await waitRestarted(ns, pod);
    await waitKdcProcesses(ns, pod);
    await expectLogins(pod);
  }
});

test.concurrent("every process of an idle KDC learns a new master key, without a restart", async () => {
  const { ns, server, expectLogins } = await createKdcs("idle", { replicas: 2 });
  const processes = () => Promise.all(BOTH.map((pod) => waitKdcProcesses(ns, pod)));
  const before = await processes();
  await waitRotation(await annotate(server, "rotate", "now"), { phase: "Idle", generation: 2 });
  for (const pod of BOTH) await expectLogins(pod);
  expect(await processes()).toEqual(before);
});

test.concurrent.each([
  ["24Mi", 1],
  ["100Mi", 3],
])("with a memory limit of %s, the number of processes is %i", async (memory, count) => {
  const ns = await createNamespace("limited");
  await createRealm(ns, "krb", { pod: { resources: { limits: { memory } } } }, ["alice"]);
  expect(await waitKdcProcesses(ns, "krb-0", count)).toHaveLength(count);
});
