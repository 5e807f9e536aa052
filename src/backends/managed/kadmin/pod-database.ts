import { Clock, Effect, Either } from "effect";
import { dumpOf } from "../../../kerberos/dump.ts";
import { nameOfLine } from "../../../kerberos/entry.ts";
import { MANAGED_POLICY_LINE } from "../../../kerberos/policies.ts";
import { principalCodec } from "../../../kerberos/principal-codec.ts";
import type { RealmKeys } from "../../../kerberos/realm-keys.ts";
import { type Change, nameOf } from "../../../lifecycle/change.ts";
import { refused, type PrincipalStore, type WriteResult } from "../../../realm/backend.ts";
import { type Command, commandLine, NAME_EXISTS } from "../../pod/command.ts";
import { addPlaceholder } from "./commands.ts";
import { type Call, kadminError } from "./error.ts";
import { type MasterKeyChange, masterKeyChange } from "./master-key-change.ts";
import { batchSize, inventoryBytes } from "./metrics.ts";
import { isRequestFailure, type Protocol } from "./protocol.ts";
import { Snapshot } from "./snapshot.ts";
import { advancedBy, type LogRange, parseLogHeader } from "./update-log.ts";
import { planWrite, refusalOf, stillApplies, type Write } from "./writes.ts";

/** The KDC's error text for each name whose change it refused. */
type Failures = Map<string, string>;

type Load = Extract<Write, { _tag: "Load" }>;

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
  /** Names that others changed, until `refresh` has reported them. */
  const changedByOthers = new Set<string>();
  /** The snapshot is exact if the log has grown by just our own `writes` since `log`. */
  let checkpoint: { readonly log: LogRange; writes: number } | undefined;
  /** Whether we have written since the last `refresh`. */
  let busy = false;
  let full = false;

  const updateReserve = Effect.map(
    protocol.ask({ name: "update_reserve" }),
    (text) => (full = text.length > 0),
  );

  const inventory = Effect.gen(function* () {
    const output = yield* protocol.ask({ name: "inventory" });
    const difference = output.subarray(output.indexOf("\n") + 1);
    inventoryBytes.observe(difference.length);
    checkpoint = { log: yield* parseLogHeader(output.subarray(0, output.indexOf("\n"))), writes: 0 };
    for (const name of snapshot.applyInventory(difference)) changedByOthers.add(name);
  });

  /** Returns the error text if kdb5_util refuses the lines. */
  const tryLoad = (lines: ReadonlyArray<string>) =>
    protocol.ask({ name: "update", payload: dumpOf(lines) }).pipe(
      Effect.as(undefined),
      Effect.catchIf(isRequestFailure, ({ stderr }) => Effect.succeed(stderr)),
    );

  const restorePolicy = Effect.gen(function* () {
    if (snapshot.hasPolicy || full) return;
    const error = yield* tryLoad([MANAGED_POLICY_LINE]);
    yield* error ? Effect.logWarning(`Cannot restore the password policy: ${error}`) : inventory;
  });

  const ensurePeoplePolicy = Effect.fnUntraced(function* (line: string) {
    if (snapshot.peoplePolicy === line) return undefined;
    const error = full ? "its volume is full" : yield* tryLoad([line]);
    if (error) return refused(error);
    yield* inventory;
    return { _tag: "Written" } as const;
  });

  const isExact = Effect.gen(function* () {
    const log = yield* parseLogHeader(yield* protocol.ask({ name: "log_header" }));
    if (!checkpoint || !advancedBy(checkpoint.log, log, checkpoint.writes)) return false;
    checkpoint = { log, writes: 0 };
    return true;
  });

  const ensureExact = Effect.asVoid(Effect.unlessEffect(inventory, isExact));

  const countWrites = (count: number) => {
    if (checkpoint) checkpoint.writes += count;
  };

  /** Returns how many commands failed with `expectedError`. Any other failure goes into `failures`. */
  const run = Effect.fnUntraced(function* (
    commands: ReadonlyArray<readonly [name: string, Command]>,
    expectedError: string,
    failures: Failures,
  ) {
    const sendable = commands.flatMap(([name, command]) => {
      const line = commandLine(command);
      if (Either.isLeft(line)) failures.set(name, `a kadmin command ${line.left}`);
      return Either.isRight(line) ? [{ name, line: line.right, success: command.success }] : [];
    });
    const answers = yield* protocol.kadmin(sendable.map(({ line }) => line));
    let expected = 0;
    for (const [at, { name, success }] of sendable.entries()) {
      if (answers[at]!.includes(success)) countWrites(1);
      else if (answers[at]!.includes(expectedError)) expected++;
      else failures.set(name, answers[at]!);
    }
    return expected;
  });

  /** A load stops at the first record that is refused, so a failed one is halved until that is found. */
  const loadEntries = (loads: ReadonlyArray<Load>, failures: Failures): Call<void> =>
    Effect.gen(function* () {
      if (loads.length === 0) return;
      const lines = loads.flatMap((write) => write.lines);
      const error = yield* tryLoad(lines);
      if (!error) {
        countWrites(lines.length);
        return loads.forEach(({ name, lines }) => snapshot.recordWrite(name, lines.at(-1)));
      }
      checkpoint = undefined;
      if (loads.length === 1) return void failures.set(loads[0]!.name, error);
      yield* loadEntries(loads.slice(0, loads.length >> 1), failures);
      yield* loadEntries(loads.slice(loads.length >> 1), failures);
    });

  /** Returns the names that someone removed before they could be modified. */
  const runCommands = Effect.fnUntraced(function* (writes: ReadonlyArray<Write>, failures: Failures) {
    const commands = writes.flatMap((write) =>
      write._tag === "Load" ? [] : write.commands.map((command) => [write.name, command] as const),
    );
    yield* run(commands, "Principal does not exist", failures);
    for (const { _tag, name } of writes)
      if (_tag === "Remove" && !failures.has(name)) snapshot.recordWrite(name, undefined);

    const modified = writes.filter((write) => write._tag === "Modify").map((write) => write.name);
    if (modified.length === 0) return [];
    // Only a dump shows exactly what kadmin has stored.
    const unreported = modified.filter((name) => !changedByOthers.has(name));
    yield* inventory;
    for (const name of unreported) if (snapshot.principals.has(name)) changedByOthers.delete(name);
    return modified.filter((name) => !snapshot.principals.has(name));
  });

  const applies = (change: Change) => stillApplies(change, snapshot.principals.get(nameOf(change)));

  /** Returns the names that others changed first. */
  const write = Effect.fnUntraced(function* (changes: ReadonlyArray<Change>, failures: Failures) {
    batchSize.observe(changes.length);
    busy = true;
    const creates = changes.filter((change) => change._tag === "Create");
    const placeholders = creates.map(
      ({ after: { name } }) => [name, addPlaceholder(codec.fullName(name))] as const,
    );
    const taken = yield* run(placeholders, NAME_EXISTS, failures);
    // A placeholder that was added proves that its name was free, so a batch of creates needs no other check.
    if (taken > 0 || creates.length < changes.length || !creates.every(applies)) yield* ensureExact;

    const open = changes.filter((change) => !failures.has(nameOf(change)));
    const conflicts = open.filter((change) => !applies(change)).map(nameOf);
    const now = yield* Clock.currentTimeMillis;
    const writes = open.filter(applies).map((change) => planWrite(codec, change, now));
    yield* loadEntries(
      writes.filter((one) => one._tag === "Load"),
      failures,
    );
    return [...conflicts, ...(yield* runCommands(writes, failures))];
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
      const conflicts = accepted.length > 0 ? yield* write(accepted, failures) : [];
      for (const name of conflicts) results.set(name, { _tag: "Conflict" });
      if (failures.size === 0) return results;

      // A write that failed may have been made in part.
      yield* inventory;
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
    yield* busy ? ensureExact : inventory;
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
    load: Effect.all([updateReserve, refresh, protocol.startKadmin]),
    updateReserve,
    refresh,
    apply,
  };
};
