import { Data, type Effect } from "effect";
import type { Principal } from "../kerberos/principal.ts";

/** Each change is conditional: it takes effect only if the KDC still holds what was read. */
export type Change =
  | { readonly _tag: "Create"; readonly after: Principal }
  | { readonly _tag: "Update"; readonly before: Principal; readonly after: Principal }
  | { readonly _tag: "Remove"; readonly before: Principal };

/** Whether the change takes access away. Limits that hold up other writes do not hold up these. */
export const revokes = (change: Change): boolean =>
  change._tag === "Remove" || (change._tag === "Update" && change.before.enabled && !change.after.enabled);

/** The message never holds a key or a password. */
export class KadminError extends Data.TaggedError("KadminError")<{ readonly message: string }> {}

/** Why one change was not written. The message is a clause that never holds a key or a password. */
export interface Refusal {
  readonly reason: "VolumeFull" | "KdcRefused";
  readonly message: string;
}

/** The changes of a batch that were left out, by name. The rest were written. */
export interface Applied {
  /** Others changed these first, and the mirror now shows them as they are. */
  readonly conflicts: ReadonlyArray<string>;
  readonly refused: ReadonlyMap<string, Refusal>;
}

export const ALL_APPLIED: Applied = { conflicts: [], refused: new Map() };

/** A realm's database, held exclusively: opening it again ends the earlier holder's access. */
export interface Database {
  /** A mirror of the KDC, as of the last `refresh` or `apply`. */
  readonly principals: ReadonlyMap<string, Principal>;
  /** Takes an inventory, and returns the names that others added, changed or removed. */
  readonly refresh: Effect.Effect<ReadonlyArray<string>, KadminError>;
  /**
   * Applies a batch, with at most one change for each name. A principal's keys and attributes change
   * together or not at all. It fails only when the session does.
   */
  readonly apply: (changes: ReadonlyArray<Change>) => Effect.Effect<Applied, KadminError>;
}
