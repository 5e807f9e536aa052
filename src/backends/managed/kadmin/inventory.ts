import { Effect } from "effect";
import type { Call } from "./error.ts";
import { inventoryBytes } from "./metrics.ts";
import type { Protocol } from "./protocol.ts";
import type { Snapshot } from "./snapshot.ts";
import { advancedBy, expectedLog, type LogRange, parseLogHeader } from "./update-log.ts";

/** Keeps a snapshot equal to the database, and uses the update log to tell when that needs no dump. */
export interface Inventory {
  /** Names that others changed. They stay until whoever reports them takes them out. */
  readonly changedByOthers: Set<string>;
  readonly take: Call<void>;
  /** Whether nobody else has written since the snapshot was last known to be right. */
  readonly isExact: Call<boolean>;
  readonly ensureExact: Call<void>;
  /** For each entry that our own writes add to the update log. */
  readonly countWrites: (count: number) => void;
  /** For a write that failed, and so added an unknown number. */
  readonly forgetWrites: () => void;
  /** Where the update log is if the snapshot is exact. Undefined if that is not known. */
  readonly expectedLog: () => ReadonlyArray<number> | undefined;
}

export const makeInventory = (protocol: Protocol, snapshot: Snapshot): Inventory => {
  const changedByOthers = new Set<string>();
  /** The snapshot is exact if the log has grown by just our own `writes` since `log`. */
  let checkpoint: { readonly log: LogRange; writes: number } | undefined;

  const take = Effect.gen(function* () {
    const output = yield* protocol.ask({ name: "inventory" });
    const difference = output.subarray(output.indexOf("\n") + 1);
    inventoryBytes.observe(difference.length);
    checkpoint = { log: yield* parseLogHeader(output.subarray(0, output.indexOf("\n"))), writes: 0 };
    for (const name of snapshot.applyInventory(difference)) changedByOthers.add(name);
  });

  const isExact = Effect.gen(function* () {
    const log = yield* parseLogHeader(yield* protocol.ask({ name: "log_header" }));
    if (!checkpoint || !advancedBy(checkpoint.log, log, checkpoint.writes)) return false;
    checkpoint = { log, writes: 0 };
    return true;
  });

  return {
    changedByOthers,
    take,
    isExact,
    ensureExact: Effect.asVoid(Effect.unlessEffect(take, isExact)),
    countWrites: (count) => {
      if (checkpoint) checkpoint.writes += count;
    },
    forgetWrites: () => void (checkpoint = undefined),
    expectedLog: () => checkpoint && expectedLog(checkpoint.log, checkpoint.writes),
  };
};
