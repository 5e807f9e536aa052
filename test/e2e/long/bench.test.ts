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
  expect(table(figures, SMALL).split("\n")).toHaveLength(24);
  expect(table(figures, SMALL) + chart(figures, SMALL)).not.toMatch(/NaN|undefined/);
  expect(figures.restartWrites).toBe(0);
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
