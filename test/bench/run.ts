import { reinstallOperator } from "../e2e/support/release.ts";
import { measureBaseline } from "./baseline.ts";
import { ACTIVE_DIRECTORY, measureExternal, MIT } from "./external.ts";
import { measureFloor } from "./floor.ts";
import { measureLogins } from "./logins/measure.ts";
import { median } from "./measure.ts";
import { measureMemory } from "./memory.ts";
import { withRatios } from "./report.ts";
import { measureScale } from "./scale.ts";
import type { Size } from "./sizes.ts";
import { createStage, type Stage } from "./stage.ts";
import { measureThroughput } from "./throughput.ts";
import { measureWebhook } from "./webhook.ts";

export type Figures = Record<string, number>;

async function onStage(tenants: number, work: (stage: Stage) => Promise<Figures>) {
  const stage = await createStage(tenants);
  return work(stage).finally(() => stage.remove());
}

export const PARTS = {
  throughput: (size: Size) =>
    onStage(0, async (stage) => ({
      ...(await measureThroughput(stage, size)),
      ...(await measureFloor(stage, size)),
      ...(await measureBaseline(stage, size)),
    })),
  memory: measureMemory,
  scale: (size: Size) => onStage(size.namespaces, (stage) => measureScale(stage, size)),
  webhook: measureWebhook,
  logins: measureLogins,
  external: async (size: Size) => ({
    ...(await measureExternal("mit", MIT, size)),
    ...(await measureExternal("ad", ACTIVE_DIRECTORY, size)),
  }),
};

export type Part = keyof typeof PARTS;

/** Each figure's median over the runs. It leaves the operator installed with the benchmark's values. */
export async function runBenchmark(
  size: Size,
  runs: number,
  parts: Part[],
  progress: (line: string) => void,
): Promise<Figures> {
  await reinstallOperator({ replicas: 1, logLevel: "info", resyncInterval: `${size.resyncSeconds}s` });
  const samples: Record<string, number[]> = {};
  for (const part of parts) {
    for (let run = 1; run <= runs; run++) {
      progress(`${part}, run ${run} of ${runs}`);
      const figures = Object.entries(withRatios(await PARTS[part](size)));
      for (const [name, value] of figures) (samples[name] ??= []).push(value);
      progress(`  ${figures.map(([name, value]) => `${name}=${value.toFixed(2)}`).join(" ")}`);
    }
  }
  return Object.fromEntries(Object.entries(samples).map(([name, values]) => [name, median(values)]));
}
