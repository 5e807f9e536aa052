import { setTimeout as sleep } from "node:timers/promises";
import { eventuallyOften } from "../e2e/support/eventually.ts";
import { operatorWrites } from "../e2e/support/operator.ts";
import { INVENTORIES, restartOperator, scrape, usage } from "./operator.ts";
import type { Size } from "./sizes.ts";
import type { Stage } from "./stage.ts";
import { whileEditing } from "./throughput.ts";

const RESYNCS_AT_REST = 3;

const writesSince = (since: Date) =>
  operatorWrites(since).filter(({ resource }) => resource !== "leases").length;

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
  const restart = await restartOperator(size.large);
  // Half a period on, so that the window holds a whole number of resyncs.
  await sleep(resyncMs / 2);
  const [before, counted, start] = [await usage(), await scrape(), performance.now()];
  await sleep(resyncMs * RESYNCS_AT_REST);
  const [after, recounted, end] = [await usage(), await scrape(), performance.now()];
  const restartWrites = writesSince(stopped);
  const refill = await measureRefill(stage, size);

  return {
    large: burst.result,
    medianEditDuringBurst: burst.median,
    editDuringBurst: burst.slowest,
    editDuringResync: duringResync.slowest,
    restart,
    restartWrites,
    restCpu: (100 * (after.cpuMs - before.cpuMs)) / (end - start),
    inventories: (recounted(INVENTORIES) - counted(INVENTORIES)) / RESYNCS_AT_REST,
    refill,
    peakRss: Math.max(peakRss, (await usage()).peakRss),
  };
}
