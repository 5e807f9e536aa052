import { setTimeout as sleep } from "node:timers/promises";
import { api } from "../e2e/support/api.ts";
import { operatorWrites } from "../e2e/support/audit.ts";
import { eventuallyOften } from "../e2e/support/eventually.ts";
import { request } from "../e2e/support/http.ts";
import { timed } from "./measure.ts";
import { INVENTORIES, scaleOperator, scrape, startOperator, usage } from "./operator.ts";
import { replayRotation, rotateAll, verifyRotated } from "./rotation.ts";
import type { Size } from "./sizes.ts";
import type { Stage } from "./stage.ts";
import { whileEditing } from "./throughput.ts";

const RESYNCS_AT_REST = 3;

const writesSince = (since: Date) =>
  operatorWrites(since).filter(({ resource }) => resource !== "leases").length;

/** Lists the objects and their Secrets side by side, in pages of the operator's size, and keeps none of them. */
export async function listEverything({ large }: Size) {
  const list = async (kind: string, labelSelector: string) => {
    let [count, token] = [0, ""];
    do {
      const query = new URLSearchParams({ labelSelector, limit: "500", continue: token });
      const { items, metadata } = await request("GET", `${await api.path(kind)}?${query.toString()}`);
      [count, token] = [count + items.length, metadata.continue];
    } while (token);
    if (count < large) throw new Error(`the list of ${kind} has only ${count} objects`);
  };
  await Promise.all([list("Principals", ""), list("Secret", "app.kubernetes.io/managed-by=krb-operator")]);
}

/** From the new pod's creation, by the API server's clock in whole seconds, so it errs on the slow side. */
async function measureRefill(stage: Stage, size: Size) {
  const { ns, client } = stage;
  const last = `large-${size.large - 1}`;
  const stored = await stage.homeOf(size.large - 1).get("Secret", last);
  await ns.remove("PersistentVolumeClaim", "data-krb-0");
  await ns.removeAndWait("Pod", "krb-0");
  await eventuallyOften(() => client.login(stored, last), 300_000);
  const refill = Date.now() - Date.parse((await ns.get("Pod", "krb-0")).metadata.creationTimestamp);
  await stage.verify("large", size.large);
  return refill;
}

export async function measureScale(stage: Stage, size: Size) {
  const resyncMs = size.resyncSeconds * 1000;
  await stage.add("probe");
  const burst = await whileEditing(stage, stage.burst("large", size.large));
  await stage.verify("large", size.large);
  const duringResync = await whileEditing(stage, sleep(resyncMs * 1.2), 200);
  const { peakRss } = await usage();

  const stopped = new Date();
  await scaleOperator(0);
  const restartFloor = await timed(() => listEverything(size));
  const restart = await startOperator(size.large);
  // By then the periodic lists have begun, and the window holds a whole number of resyncs.
  await sleep(resyncMs * 1.5);
  const [before, counted, start] = [await usage(), await scrape(), performance.now()];
  await sleep(resyncMs * RESYNCS_AT_REST);
  const [after, recounted, end] = [await usage(), await scrape(), performance.now()];
  const restartWrites = writesSince(stopped);
  const refill = await measureRefill(stage, size);
  const restartedPeakRss = (await usage()).peakRss;

  const rotation = await whileEditing(stage, rotateAll(stage, size));
  const rotationRss = (await usage()).peakRss;
  await verifyRotated(stage, size);
  await stage.verify("large", size.large);
  await scaleOperator(0);
  const rotationFloor = await replayRotation(stage, size);
  await stage.removeTenants();
  await scaleOperator(1);

  return {
    large: burst.result,
    medianEditDuringBurst: burst.median,
    editDuringBurst: burst.slowest,
    editDuringResync: duringResync.slowest,
    restart,
    restartFloor,
    restartWrites,
    restCpu: (100 * (after.cpuMs - before.cpuMs)) / (end - start),
    inventories: (recounted(INVENTORIES) - counted(INVENTORIES)) / RESYNCS_AT_REST,
    refill,
    peakRss: Math.max(peakRss, restartedPeakRss),
    rotation: rotation.result,
    rotationFloor: rotationFloor.result,
    medianEditDuringRotation: rotation.median,
    editDuringRotation: rotation.slowest,
    editFloor: rotationFloor.slowest,
    rotationRss,
  };
}
