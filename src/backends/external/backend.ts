import { Array as Arr, Clock, Effect, Queue } from "effect";
import type { RealmKeys } from "../../kerberos/realm-keys.ts";
import { type Change, nameOf } from "../../lifecycle/change.ts";
import type { BackendService, Capacity, Refusal, WriteResult } from "../../realm/backend.ts";
import { afterWrite, writeFor } from "./account-writes.ts";
import type { AccountWrite, AdminClient, KdcError, KdcTraits } from "./admin-client.ts";
import { passwordStrategy } from "./key-strategy.ts";
import { Listing, type NameList } from "./listing.ts";
import { awaitingReplication, NOT_REPLICATED } from "./replication.ts";
import { Snapshot } from "./snapshot.ts";

export interface ExternalBackendOptions {
  readonly keys: RealmKeys;
  readonly traits: KdcTraits;
  /** The backend outlives a connection, so these are the calls of whichever one is open. */
  readonly client: Pick<AdminClient, "read" | "write">;
  /** The address of that connection, where there can be several. */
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

/** New names may fill half of the bytes, and the list must fit in a ConfigMap of 1 MiB. */
export const capacity: Capacity = {
  principals: 20_000,
  bytes: 2 << 20,
  bytesOf: ({ name }) => name.length + 8,
};

const CONFLICT: WriteResult = { _tag: "Conflict" };

const notListed = ({ message }: { readonly message: string }): Refusal => ({
  _tag: "Refused",
  reason: "ServerNotReady",
  message: `the list of the realm's principals could not be written: ${message.replace(/\.$/, "")}`,
});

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
    const listing = new Listing(names, snapshot);
    const wanted = new Set<string>();

    /** Returns the names that have changed. */
    const read = (some: ReadonlyArray<string>) =>
      Effect.map(client.read(some), (readings) =>
        some.filter((name) => snapshot.store(name, readings.get(name)!)),
      );
    const readAll = (all: ReadonlyArray<string>) =>
      Effect.map(Effect.forEach(Arr.chunksOf(all, NAMES_PER_READ), read), Arr.flatten);

    const isUnread = (name: string): boolean => !snapshot.isRead(name);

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
        ? (snapshot.refusals.get(name) ?? (listing.names.has(name) ? undefined : unlisted))
        : undefined;
      return refusal ?? writeFor(change, snapshot.account(name), keys, traits);
    };

    const apply = Effect.fnUntraced(function* (changes: ReadonlyArray<Change>) {
      const created = changes.flatMap((change) => (change._tag === "Create" ? [change.after.name] : []));
      // An inventory may have forgotten them since they were looked up.
      yield* readAll(created.filter(isUnread));
      const free = created.filter((name) => !snapshot.refusals.has(name) && !snapshot.principals.has(name));
      const neverMade = free.filter((name) => !listing.mayBeOurs(name));
      const unlisted = yield* Effect.match(listing.add(free), {
        onSuccess: () => undefined,
        onFailure: notListed,
      });

      const steps = changes.map((change) => ({
        change,
        former: snapshot.account(nameOf(change)),
        step: prepare(change, unlisted),
      }));
      const outcomes = yield* write(steps.flatMap(({ step }) => ("name" in step ? [step] : [])));
      const results = new Map<string, WriteResult>();
      const followUps = steps.flatMap(({ change, former, step }) => {
        const name = nameOf(change);
        const outcome = outcomes.get(name) ?? { result: step as WriteResult };
        const present = snapshot.isOurs(name) ? snapshot.account(name) : undefined;
        const { result, followUp } = afterWrite(change, outcome, { former, present }, keys, traits);
        results.set(name, result);
        if (change._tag === "Remove" && result._tag === "Written") listing.notePurged(name);
        return followUp ?? [];
      });
      const now = yield* Clock.currentTimeMillis;
      for (const name of neverMade) if (!snapshot.isOurs(name)) listing.noteFailed(name, now);
      yield* write(followUps);
      return results;
    });

    const refresh = Effect.gen(function* () {
      const uncertain = yield* readAll([...snapshot.uncertain]);
      const changed = yield* read(listing.nextShare(NAMES_PER_INVENTORY));
      yield* Effect.catchAll(listing.tidy, ({ message }) => Effect.logWarning(message));
      snapshot.forgetOthers(listing.names);
      return [...new Set([...uncertain, ...changed])];
    });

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
        [...snapshot.refusals].filter(
          ([name, { reason }]) => listing.mayBeOurs(name) && reason !== NOT_REPLICATED,
        ),
      whyHidden: (name) => (listing.mayBeOurs(name) ? snapshot.refusals.get(name) : undefined),
    } satisfies ExternalBackend;
  });
