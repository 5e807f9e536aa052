import { Array as Arr, Clock, Effect, Either, Queue } from "effect";
import type { RealmKeys } from "../../kerberos/realm-keys.ts";
import { type Change, nameOf } from "../../lifecycle/change.ts";
import type { BackendService, Capacity, Refusal, WriteResult } from "../../realm/backend.ts";
import { hasOtherVersion, repairAfterCreation, repairAfterRefusal, writeFor } from "./account-writes.ts";
import type { AccountWrite, AdminClient, KdcError, KdcTraits } from "./admin-client.ts";
import { passwordStrategy } from "./key-strategy.ts";
import { awaitingReplication, NOT_REPLICATED } from "./replication.ts";
import { Snapshot } from "./snapshot.ts";

/**
 * The names that the operator has made, kept outside the KDC, since it may not list that. Without them it could
 * not purge or revoke, after a restart, a principal that no object or Secret names any more.
 */
export interface NameList {
  readonly initial: ReadonlyArray<string>;
  readonly save: (names: ReadonlyArray<string>) => Effect.Effect<void, { readonly message: string }>;
}

export interface ExternalBackendOptions {
  readonly keys: RealmKeys;
  readonly traits: KdcTraits;
  /** The backend outlives a connection, so these are the calls of whichever one is open. */
  readonly client: Pick<AdminClient, "read" | "write">;
  /** The address of that connection. */
  readonly address?: () => string | undefined;
  readonly names: NameList;
}

export interface ExternalBackend extends BackendService {
  /** Our own names that the KDC no longer lets us read, each with its refusal. */
  readonly unreadable: () => ReadonlyArray<readonly [name: string, Refusal]>;
}

/** How many of our names one inventory reads. This is all that a realm at rest costs its KDC. */
export const NAMES_PER_INVENTORY = 100;
const NAMES_PER_READ = 100;
/** A name whose creation failed stays listed this long, so that each new try does not write the list twice. */
const LISTED_AFTER_TRY_MS = 600_000;

/** New names may fill half of the bytes, and the list must fit in a ConfigMap of 1 MiB. */
export const capacity: Capacity = {
  principals: 20_000,
  bytes: 2 << 20,
  bytesOf: ({ name }) => name.length + 8,
};

const CONFLICT: WriteResult = { _tag: "Conflict" };

/** The backend for a KDC that someone else runs. It starts by reading every listed name. */
export const makeExternalBackend = (
  options: ExternalBackendOptions,
): Effect.Effect<ExternalBackend, KdcError> =>
  Effect.gen(function* () {
    const { keys, traits, names } = options;
    const client = options.address ? awaitingReplication(options.client, options.address) : options.client;
    const snapshot = new Snapshot(keys);
    // A queue serves its takers in order. A semaphore would let a caller that asks again get ahead of those who wait.
    const turn = yield* Effect.tap(Queue.bounded<void>(1), (queue) => queue.offer());
    const exclusively = <A, E>(work: Effect.Effect<A, E>) =>
      Effect.acquireUseRelease(
        turn.take,
        () => work,
        () => turn.offer(),
      );
    /** The saved list. The name that was read longest ago comes first. */
    let listed = new Set(names.initial);
    const lastTries = new Map<string, number>();
    const wanted = new Set<string>();

    /** Returns the names that have changed. */
    const read = (some: ReadonlyArray<string>) =>
      Effect.map(client.read(some), (readings) =>
        some.filter((name) => snapshot.store(name, readings.get(name)!)),
      );
    const readAll = (all: ReadonlyArray<string>) =>
      Effect.map(Effect.forEach(Arr.chunksOf(all, NAMES_PER_READ), read), Arr.flatten);

    const saveList = (next: ReadonlyArray<string>) =>
      next.length === listed.size && next.every((name) => listed.has(name))
        ? Effect.void
        : Effect.map(names.save(next.toSorted()), () => void (listed = new Set(next)));

    const write = Effect.fnUntraced(function* (writes: ReadonlyArray<AccountWrite>) {
      for (const { name } of writes) snapshot.uncertain.add(name);
      const outcomes = writes.length > 0 ? yield* client.write(writes) : new Map<string, never>();
      for (const [name, { reading }] of outcomes) snapshot.store(name, reading);
      return outcomes;
    });

    /** The write for a change, or its result if there is to be none. */
    const prepare = (change: Change, unlisted: Refusal | undefined): AccountWrite | WriteResult => {
      const name = nameOf(change);
      const isNew = change._tag === "Create";
      if (snapshot.principals.get(name)?.stored !== (isNew ? undefined : change.before.stored))
        return CONFLICT;
      if (!isNew && !snapshot.isOurs(name)) return CONFLICT;
      const refusal = isNew
        ? (snapshot.refusals.get(name) ?? (listed.has(name) ? undefined : unlisted))
        : undefined;
      return refusal ?? writeFor(change, snapshot.account(name), keys, traits);
    };

    /** A name is listed before it is made, so that no crash leaves a principal that the operator cannot find. */
    const listNewNames = Effect.fnUntraced(function* (changes: ReadonlyArray<Change>) {
      const now = yield* Clock.currentTimeMillis;
      const created = changes.flatMap((change) =>
        change._tag === "Create" && !snapshot.refusals.has(change.after.name) ? [change.after.name] : [],
      );
      for (const name of created) lastTries.set(name, now);
      if (created.every((name) => listed.has(name))) return undefined;
      const saved = yield* Effect.either(saveList([...new Set([...listed, ...created])]));
      if (Either.isRight(saved)) return undefined;
      const message = `the list of the realm's principals could not be written: ${saved.left.message.replace(/\.$/, "")}`;
      return { _tag: "Refused", reason: "ServerNotReady", message } satisfies Refusal;
    });

    const apply = Effect.fnUntraced(function* (changes: ReadonlyArray<Change>) {
      const unlisted = yield* listNewNames(changes);
      const steps = changes.map((change) => ({
        change,
        former: snapshot.account(nameOf(change)),
        step: prepare(change, unlisted),
      }));
      const outcomes = yield* write(steps.flatMap(({ step }) => ("name" in step ? [step] : [])));
      const results = new Map<string, WriteResult>();
      const repairs = steps.flatMap(({ change, former, step }) => {
        const name = nameOf(change);
        const outcome = outcomes.get(name);
        const result = "name" in step ? outcome!.result : step;
        const isRenumbered = result._tag === "Written" && hasOtherVersion(change, outcome!);
        results.set(name, isRenumbered ? CONFLICT : result);
        const present = snapshot.isOurs(name) ? snapshot.account(name) : undefined;
        if (present && isRenumbered) return repairAfterCreation(change, present, keys) ?? [];
        return (present && result._tag === "Refused" && repairAfterRefusal(change, former, present)) || [];
      });
      yield* write(repairs);
      return results;
    });

    /** Drops the names that the KDC lacks or that are someone else's, and adds ours that a lost list had. */
    const tidyList = Effect.fnUntraced(function* () {
      const now = yield* Clock.currentTimeMillis;
      for (const [name, time] of lastTries)
        if (snapshot.isOurs(name) || time + LISTED_AFTER_TRY_MS <= now) lastTries.delete(name);
      const stays = (name: string) =>
        snapshot.isOurs(name) || snapshot.refusals.has(name) || lastTries.has(name);
      const found = [...snapshot.principals.keys()].filter(
        (name) => snapshot.isOurs(name) && !listed.has(name),
      );
      yield* Effect.catchAll(saveList([...[...listed].filter(stays), ...found]), ({ message }) =>
        Effect.logWarning(message),
      );
      snapshot.forgetOthers(listed);
    });

    const refresh = Effect.gen(function* () {
      const share = [...listed].slice(0, NAMES_PER_INVENTORY);
      const uncertain = yield* readAll([...snapshot.uncertain]);
      const changed = yield* read(share);
      for (const name of share) if (listed.delete(name)) listed.add(name);
      yield* tidyList();
      return [...new Set([...uncertain, ...changed])];
    });

    const isUnread = (name: string): boolean => !snapshot.isRead(name);

    /** Whoever gets the connection also reads for others who wait, so many passes cost one round trip. */
    const readWithWanted = (own: ReadonlyArray<string>) =>
      Effect.suspend(() => {
        for (const name of own) wanted.delete(name);
        if (!own.some(isUnread)) return Effect.void;
        const others = [...wanted].slice(0, NAMES_PER_READ - own.length);
        for (const name of others) wanted.delete(name);
        return Effect.asVoid(read([...own, ...others].filter(isUnread)));
      });

    // The connection is given up after each read, so a long list delays no write for long.
    const lookUp = (some: ReadonlyArray<string>) =>
      Effect.suspend(() =>
        Effect.forEach(
          Arr.chunksOf(some.filter(isUnread), NAMES_PER_READ),
          (own) => {
            for (const name of own) wanted.add(name);
            return exclusively(readWithWanted(own));
          },
          { discard: true },
        ),
      );

    yield* readAll(names.initial);
    return {
      principals: snapshot.principals,
      capacity,
      keyStrategy: passwordStrategy(traits),
      lookUp,
      // A write that has begun runs to its end, so that the snapshot has its outcome.
      apply: (changes) => exclusively(Effect.uninterruptible(apply(changes))),
      refresh: exclusively(refresh),
      // Its replicas are its own affair. A login shows whether the KDC that clients use has a new key.
      replicated: Effect.void,
      unreadable: () =>
        [...snapshot.refusals].filter(([name, { reason }]) => listed.has(name) && reason !== NOT_REPLICATED),
    } satisfies ExternalBackend;
  });
