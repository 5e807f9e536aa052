import { defineConfig } from "vitest/config";

const onCluster = { testTimeout: 480_000, hookTimeout: 480_000 };

export default defineConfig({
  test: {
    // End-to-end tests mostly wait for the cluster, so more of them run than there may be cores.
    maxWorkers: 3,
    // With --no-isolate, Vitest can end the run with an error when it stops an idle worker.
    minWorkers: 3,
    projects: [
      {
        test: {
          name: "unit",
          include: ["test/unit/**/*.test.ts"],
          testTimeout: 120_000,
          setupFiles: "test/unit/support/setup.ts",
        },
      },
      {
        test: {
          ...onCluster,
          name: "e2e",
          include: ["test/e2e/*.test.ts"],
          setupFiles: "test/e2e/support/setup-shared.ts",
          sequence: { groupOrder: 1 },
        },
      },
      {
        test: {
          ...onCluster,
          name: "exclusive",
          include: ["test/e2e/exclusive/*.test.ts"],
          setupFiles: "test/e2e/support/setup-exclusive.ts",
          sequence: { groupOrder: 2 },
        },
      },
      {
        test: {
          ...onCluster,
          name: "long",
          include: ["test/e2e/long/*.test.ts"],
          setupFiles: "test/e2e/support/setup-exclusive.ts",
          sequence: { groupOrder: 3 },
        },
      },
    ],
  },
});
