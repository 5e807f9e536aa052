import { setTimeout as sleep } from "node:timers/promises";
import { eventuallyOften } from "../e2e/support/eventually.ts";
import { exec } from "../e2e/support/exec.ts";
import {
  leaderPod,
  OPERATOR,
  operatorEndpoint,
  operatorNamespace,
  waitOperator,
} from "../e2e/support/operator.ts";

export async function scaleOperator(replicas: number) {
  await operatorNamespace.patch("Deployment", OPERATOR, { spec: { replicas } });
  await waitOperator();
}

export const usage = async () => usageOf((await leaderPod()).metadata.name, "operator");

/** A container's own figures, from /proc: the sandbox has no cgroups. */
export async function usageOf(pod: string, container: string) {
  const text = await exec({ namespace: OPERATOR, pod, container }, ["cat", "/proc/1/stat", "/proc/1/status"]);
  const [user, system] = text.slice(text.indexOf(") ")).split(" ").slice(12, 14).map(Number);
  const mebibytes = (field: string) => Number(new RegExp(`${field}:\\s+(\\d+)`).exec(text)![1]) / 1024;
  return { cpuMs: (user + system) * 10, rss: mebibytes("VmRSS"), peakRss: mebibytes("VmHWM") };
}

/** Gives a function that sums the series whose line matches. */
export async function scrape() {
  const lines = (await operatorEndpoint(await leaderPod(), "/metrics")).split("\n");
  return (pattern: RegExp) =>
    lines.filter((line) => pattern.test(line)).reduce((sum, line) => sum + Number(line.split(" ").at(-1)), 0);
}

export const INVENTORIES = /^krb_operator_kadmin_duration_seconds_count\{.*"inventory"/;

/** Starts the stopped operator. Gives the time from its taking the lease until it has checked `objects` objects. */
export async function startOperator(objects: number): Promise<number> {
  await scaleOperator(1);
  // A server's pass ends by waking its objects, so an empty queue after it means that all were checked.
  await eventuallyOften(async () => {
    const sum = await scrape();
    const checked = sum(/^controller_runtime_reconcile_total\{.*"principals"/);
    const done =
      sum(INVENTORIES) > 0 &&
      checked >= objects &&
      sum(/^(workqueue_depth|controller_runtime_active_workers)\{/) === 0;
    if (done) return;
    // A scrape reads every object, so frequent ones would add to the time.
    await sleep(checked > 0 ? Math.max(0, objects - checked) * 0.4 : 0);
    throw new Error("the operator is still checking");
  }, 300_000);
  const end = Date.now();
  return end - Date.parse((await operatorNamespace.get("Lease", OPERATOR)).spec.acquireTime);
}

export async function restartOperator(objects: number): Promise<void> {
  await scaleOperator(0);
  await startOperator(objects);
}
