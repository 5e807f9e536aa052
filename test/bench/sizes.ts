export const FULL = {
  singles: 200,
  replays: 24,
  burst: 1000,
  large: 10_000,
  namespaces: 100,
  foreignMegabytes: 100,
  resyncSeconds: 30,
  storm: 200,
  kdcRequests: 40_000,
};

/** Enough to see that the benchmark works. */
export const SMALL: Size = {
  singles: 5,
  replays: 2,
  burst: 20,
  large: 40,
  namespaces: 2,
  foreignMegabytes: 2,
  resyncSeconds: 2,
  storm: 4,
  kdcRequests: 500,
};

export type Size = typeof FULL;
