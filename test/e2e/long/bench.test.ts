import { expect, test } from "vitest";
import { chart } from "../../bench/chart.ts";
import { addForeignSecrets } from "../../bench/memory.ts";
import { restartOperator, usage } from "../../bench/operator.ts";
import { table } from "../../bench/report.ts";
import { runBenchmark } from "../../bench/run.ts";
import { SMALL } from "../../bench/sizes.ts";
import { createStage } from "../../bench/stage.ts";

test("the benchmark measures every row, at a small size", { timeout: 400_000 }, async () => {
  const figures = await runBenchmark(SMALL, 1, ["throughput", "memory", "scale"], () => {});
  expect(table(figures, SMALL).split("\n")).toHaveLength(32);
  expect(table(figures, SMALL) + chart(figures, SMALL)).not.toMatch(/NaN|undefined/);
  expect(figures.restartWrites).toBe(0);
});

test("the benchmark measures both external KDCs, at a small size", async () => {
  const figures = await runBenchmark(SMALL, 1, ["external"], () => {});
  expect(table(figures, SMALL).split("\n")).toHaveLength(12);
  // A resync reads each of the 21 names with two kadmin commands, or all of them with one search.
  expect(figures["mit.atRest"]).toBeGreaterThan(21);
  expect(figures["mit.atRest"]).toBeLessThan(2 * 42);
  expect(figures["ad.atRest"]).toBeGreaterThan(0);
  expect(figures["ad.atRest"]).toBeLessThan(2);
});

test("the benchmark measures the webhook, which adds under 20 ms to a pod's creation at the median", async () => {
  const figures = await runBenchmark({ ...SMALL, singles: 100 }, 1, ["webhook"], () => {});
  expect(table(figures, SMALL).split("\n")).toHaveLength(6);
  expect(figures.webhookAdds).toBeGreaterThan(0);
  expect(figures.webhookAdds).toBeLessThan(20);
});

test("the benchmark measures the KDC beside one with MIT's defaults, at a small size", async () => {
  const figures = await runBenchmark(SMALL, 1, ["logins"], () => {});
  expect(table(figures, SMALL).split("\n")).toHaveLength(11);
  expect(table(figures, SMALL)).not.toMatch(/NaN|undefined/);
  expect(figures["kdc.storm.unanswered"]).toBe(0);
});

test("1,000 objects at once are served, with memory that does not depend on 100 MB of other Secrets", async () => {
  const stage = await createStage();
  await addForeignSecrets(stage.ns, 100);
  await restartOperator(0);
  await stage.burst("many", 1000);
  await stage.verify("many", 1000);
  // Holding those Secrets would take 133 MB as base64, on top of what the process needs.
  expect((await usage()).peakRss).toBeLessThan(200);
  await stage.remove();
});
