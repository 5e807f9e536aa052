import { Context, Data, type Effect } from "effect";
import type { Principal } from "../kerberos/principal.ts";
import type { Change } from "../lifecycle/change.ts";
import type { KeyStrategy } from "../lifecycle/key-strategy.ts";

/** The KDC as a whole cannot be reached or read. The message never contains a key or a password. */
export class BackendError extends Data.TaggedError("BackendError")<{ readonly message: string }> {}

/** Why one change was not written. The message is a clause that never contains a key or a password. */
export interface Refusal {
  readonly _tag: "Refused";
  readonly reason: string;
  readonly message: string;
}

export const refused = (message: string, reason = "KdcRefused"): Refusal => ({
  _tag: "Refused",
  reason,
  message,
});

/**
 * After a `Conflict` the principal is decided on again, as `principals` now shows it. Either someone else changed
 * it first and nothing was written, or the KDC took a password and gave it another key version than expected.
 */
export type WriteResult = { readonly _tag: "Written" } | { readonly _tag: "Conflict" } | Refusal;

/** Reads and writes one realm's principals. */
export interface PrincipalStore {
  /** A snapshot of the KDC's entries. A key that the KDC does not reveal has its version and type, and an empty value. */
  readonly principals: ReadonlyMap<string, Principal>;
  /** Reads the KDC again, since it cannot be watched. Returns the names that others added, changed or removed. */
  readonly refresh: Effect.Effect<ReadonlyArray<string>, BackendError>;
  /**
   * Writes a batch with at most one change for each name, and returns a result for each name. A principal's
   * keys and its attributes change together or not at all, and one name's failure does not affect the others.
   */
  readonly apply: (
    changes: ReadonlyArray<Change>,
  ) => Effect.Effect<ReadonlyMap<string, WriteResult>, BackendError>;
}

/** How large a realm the backend can handle. The operator stops adding to a realm well before that. */
export interface Capacity {
  readonly principals: number;
  readonly bytes: number;
  /** About how much of `bytes` a principal takes. */
  readonly bytesOf: (principal: Principal) => number;
}

export interface BackendService extends PrincipalStore {
  readonly keyStrategy: KeyStrategy;
  /** Adds these names to `principals` if the KDC has them. It does nothing where the whole KDC can be listed. */
  readonly lookUp: (names: ReadonlyArray<string>) => Effect.Effect<void, BackendError>;
  /** For a name that `principals` lacks: why the KDC does not show it, if the operator may have made it. */
  readonly whyHidden?: (name: string) => Refusal | undefined;
  readonly capacity: Capacity;
  /** Completes when every KDC that serves logins has all that was written before the call. */
  readonly replicated: Effect.Effect<void, BackendError>;
}

/** One realm's KDC. Each kind of KDC is a Layer of this service, in a folder of src/backends. */
export class Backend extends Context.Tag("Backend")<Backend, BackendService>() {}
