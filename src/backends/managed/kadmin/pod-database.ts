import { Clock, Effect, Either } from "effect";
import { dumpOf } from "../../../kerberos/dump.ts";
import { MANAGED_POLICY_LINE } from "../../../kerberos/policies.ts";
import { principalCodec } from "../../../kerberos/principal-codec.ts";
import type { RealmKeys } from "../../../kerberos/realm-keys.ts";
import { type Change, nameOf } from "../../../lifecycle/change.ts";
import type { PrincipalStore, WriteResult } from "../../../realm/backend.ts";
import { claim, type Command, commandLine, NAME_EXISTS } from "./commands.ts";
import { KadminError } from "./error.ts";
import { batchSize, inventoryBytes } from "./metrics.ts";
import type { Protocol } from "./protocol.ts";
import { Snapshot } from "./snapshot.ts";
import { advancedBy, type LogRange, parseLogHeader } from "./update-log.ts";
import { planWrite, refusalOf, stillApplies, type Write } from "./writes.ts";

export interface PodDatabase extends PrincipalStore {
  /** Fills the mirror. It must come before the first `refresh` or `apply`. */
  readonly load: Effect.Effect<void, KadminError>;
  /** Looks whether the volume is full. While it is, only revocations are written. */
  readonly isFull: Effect.Effect<boolean, KadminError>;
}

/** The KDC's words, by the name whose change it refused. */
type Failures = Map<string, string>;

type Load = Extract<Write, { _tag: "Load" }>;

/** A `PrincipalStore` over a channel that holds the lock. */
export const podDatabase = (channel: Protocol, keys: RealmKeys): PodDatabase => {
  const codec = principalCodec(keys);
  const mirror = new Snapshot(codec);
  /** Names that others changed, until `refresh` has reported them. */
  const foreign = new Set<string>();
  /** The mirror is exact if the log has grown by just our own `writes` since `log`. */
  let checkpoint: { readonly log: LogRange; writes: number } | undefined;
  /** Whether we have written since the last `refresh`. */
  let busy = false;
  let full = false;

  const isFull = Effect.map(channel.ask({ name: "reserve" }), ([text]) => (full = text.length > 0));

  const inventory: Effect.Effect<void, KadminError> = Effect.gen(function* () {
    // In this order, a write between the two counts as unseen.
    const [header, difference] = yield* channel.ask({ name: "position" }, { name: "inventory" });
    inventoryBytes.observe(difference.length);
    checkpoint = { log: yield* parseLogHeader(header), writes: 0 };
    for (const name of mirror.reconcile(difference)) foreign.add(name);
  });

  const restorePolicy = Effect.gen(function* () {
    if (mirror.hasPolicy || full) return;
    const done = yield* channel.attempt({ name: "update", payload: dumpOf([MANAGED_POLICY_LINE]) });
    if (Either.isLeft(done))
      return yield* Effect.logWarning(`Cannot restore the password policy: ${done.left}`);
    yield* inventory;
  });

  const ensureExact = Effect.gen(function* () {
    const log = yield* parseLogHeader((yield* channel.ask({ name: "position" }))[0]);
    if (checkpoint && advancedBy(checkpoint.log, log, checkpoint.writes)) checkpoint = { log, writes: 0 };
    else yield* inventory;
  });

  const countWrites = (count: number): void => {
    if (checkpoint) checkpoint.writes += count;
  };

  /** Returns how many commands met `excuse`. Any other failure is noted under its name. */
  const run = (
    commands: ReadonlyArray<readonly [name: string, Command]>,
    excuse: string,
    failures: Failures,
  ) =>
    Effect.gen(function* () {
      const sendable = commands.flatMap(([name, command]) => {
        const line = commandLine(command);
        if (Either.isLeft(line)) failures.set(name, `a kadmin command ${line.left}`);
        return Either.isRight(line) ? [{ name, line: line.right, success: command.success }] : [];
      });
      const answers = yield* channel.kadmin(sendable.map(({ line }) => line));
      let excused = 0;
      for (const [at, { name, success }] of sendable.entries()) {
        if (answers[at]!.includes(success)) countWrites(1);
        else if (answers[at]!.includes(excuse)) excused++;
        else failures.set(name, answers[at]!);
      }
      return excused;
    });

  /** A load stops at the first record that is refused, so a failed one is halved until that is found. */
  const loadEntries = (loads: ReadonlyArray<Load>, failures: Failures): Effect.Effect<void, KadminError> =>
    Effect.gen(function* () {
      if (loads.length === 0) return;
      const lines = loads.flatMap((write) => write.lines);
      const done = yield* channel.attempt({ name: "update", payload: dumpOf(lines) });
      if (Either.isRight(done)) {
        countWrites(lines.length);
        return loads.forEach(({ name, lines }) => mirror.wrote(name, lines.at(-1)));
      }
      checkpoint = undefined;
      if (loads.length === 1) return void failures.set(loads[0]!.name, done.left);
      yield* loadEntries(loads.slice(0, loads.length >> 1), failures);
      yield* loadEntries(loads.slice(loads.length >> 1), failures);
    });

  /** Returns the names that someone removed before they could be modified. */
  const runCommands = (writes: ReadonlyArray<Write>, failures: Failures) =>
    Effect.gen(function* () {
      const commands = writes.flatMap((write) =>
        write._tag === "Load" ? [] : write.commands.map((command) => [write.name, command] as const),
      );
      yield* run(commands, "Principal does not exist", failures);
      for (const { _tag, name } of writes)
        if (_tag === "Remove" && !failures.has(name)) mirror.wrote(name, undefined);

      const modified = writes.filter((write) => write._tag === "Modify").map((write) => write.name);
      if (modified.length === 0) return [];
      // Only a dump tells what kadmin made of these entries.
      const unreported = modified.filter((name) => !foreign.has(name));
      yield* inventory;
      for (const name of unreported) if (mirror.principals.has(name)) foreign.delete(name);
      return modified.filter((name) => !mirror.principals.has(name));
    });

  const holds = (change: Change): boolean => stillApplies(change, mirror.principals.get(nameOf(change)));

  /** Returns the names that others changed first. */
  const write = (changes: ReadonlyArray<Change>, failures: Failures) =>
    Effect.gen(function* () {
      batchSize.observe(changes.length);
      busy = true;
      const creates = changes.filter((change) => change._tag === "Create");
      const claims = creates.map(({ after: { name } }) => [name, claim(codec.fullName(name))] as const);
      const taken = yield* run(claims, NAME_EXISTS, failures);
      // A claim that succeeds proves that its name was free, so a batch of those needs no other check.
      if (taken > 0 || creates.length < changes.length || !creates.every(holds)) yield* ensureExact;

      const open = changes.filter((change) => !failures.has(nameOf(change)));
      const conflicts = open.filter((change) => !holds(change)).map(nameOf);
      const now = yield* Clock.currentTimeMillis;
      const writes = open.filter(holds).map((change) => planWrite(codec, change, now));
      yield* loadEntries(
        writes.filter((one) => one._tag === "Load"),
        failures,
      );
      return [...conflicts, ...(yield* runCommands(writes, failures))];
    });

  const apply = (
    changes: ReadonlyArray<Change>,
  ): Effect.Effect<ReadonlyMap<string, WriteResult>, KadminError> =>
    Effect.gen(function* () {
      if (new Set(changes.map(nameOf)).size < changes.length) {
        return yield* new KadminError({ message: "A principal is in one batch twice" });
      }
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
      if (!full && (yield* isFull)) {
        // Finding the volume full has freed its reserve, which leaves room for the revocations.
        const again = yield* apply(accepted.filter((change) => failures.has(nameOf(change))));
        return new Map([...results, ...again]);
      }
      for (const [name, words] of failures) {
        results.set(name, {
          _tag: "Refused",
          reason: "KdcRefused",
          message: `the KDC refused to store it (${words})`,
        });
      }
      return results;
    });

  const refresh = Effect.gen(function* () {
    // A dump would hold up a burst of writes, and the log can show that it would find nothing.
    yield* busy ? ensureExact : inventory;
    busy = false;
    yield* restorePolicy;
    const names = [...foreign];
    foreign.clear();
    return names;
  });

  return {
    principals: mirror.principals,
    load: Effect.all([isFull, refresh, channel.startKadmin], { discard: true }),
    isFull,
    refresh,
    apply,
  };
};
