import { defineConfig } from "vitest/config";

const onCluster = { testTimeout: 240_000, hookTimeout: 240_000 };

export default defineConfig({
  test: {
    // End-to-end tests mostly wait for the cluster, so more of them run than there may be cores.
    maxWorkers: 4,
    minWorkers: 1,
    projects: [
      { test: { name: "unit", include: ["test/unit/**/*.test.ts"], testTimeout: 60_000 } },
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
