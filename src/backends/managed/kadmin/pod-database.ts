import { Effect, Either } from "effect";
import { dumpOf } from "../../../kerberos/dump.ts";
import { nameOfLine } from "../../../kerberos/entry.ts";
import { MANAGED_POLICY_LINE } from "../../../kerberos/policies.ts";
import { principalCodec } from "../../../kerberos/principal-codec.ts";
import type { RealmKeys } from "../../../kerberos/realm-keys.ts";
import { type Change, nameOf } from "../../../lifecycle/change.ts";
import { refused, type PrincipalStore, type WriteResult } from "../../../realm/backend.ts";
import { batchWriter, type Failures } from "./batch.ts";
import { type Call, kadminError } from "./error.ts";
import { makeInventory } from "./inventory.ts";
import { type MasterKeyChange, masterKeyChange } from "./master-key-change.ts";
import { type Protocol, tryAsk } from "./protocol.ts";
import { Snapshot } from "./snapshot.ts";
import { refusalOf } from "./writes.ts";

export interface PodDatabase extends PrincipalStore {
  /** Fills the snapshot, before the first `refresh` or `apply`. It may be tried again after a failed request. */
  readonly load: Call<void>;
  /** While the volume is found full, only revocations are written. */
  readonly updateReserve: Call<boolean>;
  readonly masterKey: MasterKeyChange;
  /** Whether a `refresh` may find something. It reads only the update log's header. */
  readonly isChangedByOthers: Call<boolean>;
  /** Undefined if the KDC had this line already. Each write makes the replicas fetch the whole database. */
  readonly ensurePeoplePolicy: (line: string) => Call<WriteResult | undefined>;
}

/** Reads and writes the primary's principals, in a session that has the lock. */
export const podDatabase = (protocol: Protocol, keys: RealmKeys): PodDatabase => {
  const codec = principalCodec(keys);
  const snapshot = new Snapshot(codec);
  const inventory = makeInventory(protocol, snapshot);
  const { changedByOthers, isExact, ensureExact, countWrites } = inventory;
  const write = batchWriter(protocol, codec, snapshot, inventory);
  /** Whether we have written since the last `refresh`. */
  let busy = false;
  let full = false;

  const updateReserve = Effect.map(
    protocol.ask({ name: "update_reserve" }),
    (text) => (full = text.length > 0),
  );

  /** Returns the error text if kdb5_util refuses it. */
  const tryPolicy = (line: string): Call<string | undefined> =>
    Effect.map(tryAsk(protocol, { name: "update", payload: dumpOf([line]) }), (loaded) =>
      Either.getOrUndefined(Either.flip(loaded)),
    );

  const restorePolicy = Effect.gen(function* () {
    if (snapshot.hasPolicy || full) return;
    const error = yield* tryPolicy(MANAGED_POLICY_LINE);
    yield* error ? Effect.logWarning(`Cannot restore the password policy: ${error}`) : inventory.take;
  });

  const ensurePeoplePolicy = Effect.fnUntraced(function* (line: string) {
    if (snapshot.peoplePolicy === line) return undefined;
    const error = full ? "its volume is full" : yield* tryPolicy(line);
    if (error) return refused(error);
    yield* inventory.take;
    return { _tag: "Written" } as const;
  });

  const apply = (changes: ReadonlyArray<Change>): Call<ReadonlyMap<string, WriteResult>> =>
    Effect.gen(function* () {
      if (new Set(changes.map(nameOf)).size < changes.length)
        return yield* kadminError("A principal is in one batch twice");
      const results = new Map<string, WriteResult>();
      const accepted = changes.filter((change) => {
        const refusal = refusalOf(change, full);
        results.set(nameOf(change), refusal ?? { _tag: "Written" });
        return !refusal;
      });
      const failures: Failures = new Map();
      busy ||= accepted.length > 0;
      const conflicts = accepted.length > 0 ? yield* write(accepted, failures) : [];
      for (const name of conflicts) results.set(name, { _tag: "Conflict" });
      if (failures.size === 0) return results;

      // A write that failed may have been made in part.
      yield* inventory.take;
      if (!full && (yield* updateReserve)) {
        // Finding the volume full has freed its reserve, which leaves room for the revocations.
        const again = yield* apply(accepted.filter((change) => failures.has(nameOf(change))));
        return new Map([...results, ...again]);
      }
      for (const [name, error] of failures)
        results.set(name, refused(`the KDC refused to store it (${error})`));
      return results;
    });

  const refresh = Effect.gen(function* () {
    // A dump would delay a burst of writes, and the log can show that it would find nothing.
    yield* busy ? ensureExact : inventory.take;
    busy = false;
    yield* restorePolicy;
    const names = [...changedByOthers];
    changedByOthers.clear();
    return names;
  });

  const masterKey = masterKeyChange(keys, codec, {
    principals: snapshot.principals,
    update: ensureExact,
    load: (lines) =>
      Effect.gen(function* () {
        yield* protocol.ask({ name: "update", payload: dumpOf(lines) });
        countWrites(lines.length);
        for (const line of lines) snapshot.recordWrite(codec.shortName(nameOfLine(line)), line);
      }),
    // If the work fails the session ends, which also lets kadmind start again.
    withoutKadmind: (work) =>
      protocol
        .ask({ name: "stop_kadmind" })
        .pipe(Effect.zipRight(work), Effect.zipLeft(protocol.ask({ name: "resume_kadmind" }))),
  });

  return {
    masterKey,
    ensurePeoplePolicy,
    isChangedByOthers: Effect.map(isExact, (exact) => !exact || changedByOthers.size > 0),
    principals: snapshot.principals,
    load: Effect.all([updateReserve, refresh, protocol.ask({ name: "start_kadmin" })]),
    updateReserve,
    refresh,
    apply,
  };
};
