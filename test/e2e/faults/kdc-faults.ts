import { expect } from "vitest";
import { eventually } from "../support/eventually.ts";
import { condition } from "../support/invariants.ts";
import type { Namespace } from "../support/namespace.ts";
import type { Random } from "../support/random.ts";
import { inKdc } from "../support/realm.ts";
import { waitReason } from "../support/status.ts";
import { copyDatabase, fillVolume, freeVolume, freeze, putCopyBack } from "../support/volume.ts";

const PATIENCE = 150_000;

/** With a replica no single fault may lose anything, and a volume of this class can fill up. */
export const STURDY = { replicas: 2, storage: { storageClassName: "limited", size: "128Mi" } };

/** What can strike one server. Each ends once the server has got over it, so no two lose both copies. */
export function kdcFaults(ns: Namespace, name: string, random: Random) {
  const [primary, replica] = [`${name}-0`, `${name}-replica-0`];
  const server = { kind: "KrbServer", metadata: { namespace: ns.name, name } };

  /** The status may be from before the fault, but a name that reaches the replica cannot be. */
  async function waitInStep(): Promise<void> {
    const mark = `mark-${random.below(1e9)}`;
    await eventually(async () => {
      for (const pod of [primary, replica])
        expect(condition(await ns.get("Pod", pod), "Ready")?.status).toBe("True");
      await inKdc(ns, primary, 'kadmin.local getprinc "$1" || kadmin.local addprinc -nokey "$1"', mark);
      await inKdc(ns, replica, 'kadmin.local getprinc "$1"', mark);
    }, PATIENCE);
  }

  const faults = {
    killed: () => ns.removeAndWait("Pod", primary, { gracePeriodSeconds: 1 }),
    async "lost volume"() {
      await ns.remove("PersistentVolumeClaim", `data-${primary}`);
      await ns.removeAndWait("Pod", primary, { gracePeriodSeconds: 1 });
    },
    async "old volume"() {
      await copyDatabase(ns, primary);
      await waitInStep();
      await putCopyBack(ns, primary);
      // A write by hand before this could make the old database the fresher one.
      await eventually(
        () => inKdc(ns, primary, "ls -d /var/lib/krb5kdc/outdated-* && rm -r /var/lib/krb5kdc/outdated-*"),
        PATIENCE,
      );
    },
    async "full volume"() {
      await fillVolume(ns, primary);
      await waitReason(server, "VolumeFull", PATIENCE);
      await freeVolume(ns, primary);
    },
    async frozen() {
      const [pod, program] = random.pick([
        [primary, "krb5kdc"],
        [primary, "kadmind"],
        [replica, "krb5kdc"],
      ] as const);
      await (
        await freeze(ns, pod, program)
      )(PATIENCE);
    },
  };

  /** What the server, and each of its pods, last said. */
  async function report(): Promise<string> {
    const pods = [primary, replica].map(async (pod) => {
      const { status } = await ns.get("Pod", pod);
      const containers = status.containerStatuses?.map(({ name, ready, restartCount, state }) =>
        JSON.stringify({ name, ready, restartCount, state }),
      );
      return [`--- ${pod}`, ...(containers ?? []), (await ns.logs(pod, "kdc")).slice(-3000)].join("\n");
    });
    const { status } = await ns.get("KrbServer", name);
    return [status.error, ...(await Promise.all(pods.map((pod) => pod.catch(String))))].join("\n");
  }

  return {
    primary,
    async strike(fault: KdcFault): Promise<void> {
      try {
        await faults[fault]();
        await waitInStep();
      } catch (cause) {
        throw new Error(`${name} did not recover from the fault "${fault}": ${await report()}`, { cause });
      }
    },
  };
}

export const KDC_FAULTS = ["killed", "lost volume", "old volume", "full volume", "frozen"] as const;
export type KdcFault = (typeof KDC_FAULTS)[number];
