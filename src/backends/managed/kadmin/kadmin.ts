import { Clock, Context, Effect, Either, Layer, Redacted, type Scope } from "effect";
import { buildRecords, type Dump, dumpOf, readDump } from "../../../kerberos/dump.ts";
import type { Principal } from "../../../kerberos/principal.ts";
import type { RealmKeys } from "../../../kerberos/realm-keys.ts";
import { storageProblem } from "../../../kerberos/storable.ts";
import type { KubeError } from "../../../kube/errors.ts";
import type { Exec } from "../../../kube/exec.ts";
import { Kube } from "../../../kube/kube.ts";
import type { PrincipalStore } from "../../../realm/backend.ts";
import { makeConnection } from "./connection.ts";
import { KadminError } from "./error.ts";
import { podDatabase } from "./pod-database.ts";
import { SESSION_COMMAND, startProtocol } from "./protocol.ts";
import { type Freshness, type LogPosition, parseFreshness, parseLogHeader } from "./update-log.ts";

export interface Target {
  readonly namespace: string;
  readonly pod: string;
  readonly container: string;
}

export type Volume = { readonly _tag: "Empty" } | { readonly _tag: "Seeded"; readonly realmId: string };

/** Why a database cannot be used. `Damaged` files never will be; an `Unreadable` one may be sound. */
export interface DatabaseFault {
  readonly _tag: "Damaged" | "Unreadable";
  readonly cause: string;
}

/** Reads a primary or a replica. It takes no lock and writes nothing. Any failure closes it. */
export interface ReadOnlySession {
  readonly volume: Effect.Effect<Volume, KadminError>;
  /** Needs a seeded volume, as does `position`. `readDump` checks and decodes it. */
  readonly dump: Effect.Effect<Dump, KadminError>;
  readonly position: Effect.Effect<LogPosition, KadminError>;
  readonly freshness: Effect.Effect<Freshness, KadminError>;
  /** Reads the whole database of a seeded volume. */
  readonly checkDatabase: Effect.Effect<DatabaseFault | undefined, KadminError>;
  readonly isFull: Effect.Effect<boolean, KadminError>;
  /** Completes, with the reason, when the exec has ended. */
  readonly closed: Effect.Effect<KadminError>;
}

/** Holds a primary exclusively. `refresh` and `apply` fail unless its volume holds this realm, with no fault. */
export interface Session extends ReadOnlySession, PrincipalStore {
  /** What was wrong with this realm's database when the session was opened. */
  readonly fault: DatabaseFault | undefined;
  /** Fills an empty volume, and loads the mirror. The arguments are those of `Contents`. */
  readonly seed: (
    principals: ReadonlyArray<Principal>,
    base?: Dump,
    replicaEpoch?: number,
  ) => Effect.Effect<void, KadminError>;
  /** Moves the database to a folder, whose path it gives. Open a new session to fill the volume. */
  readonly setAside: (as: "damaged" | "outdated") => Effect.Effect<string, KadminError>;
  /** Tells a KDC that is starting that it need not wait any longer for the operator to check its database. */
  readonly markVerified: Effect.Effect<void, KadminError>;
}

/** What replaces a database: `principals` written over `base`, all under `keys`. */
export interface Contents {
  readonly keys: RealmKeys;
  readonly principals: ReadonlyArray<Principal>;
  readonly base?: Dump;
  /** The highest epoch among the replicas. The new database gets a higher one, so that they take it. */
  readonly replicaEpoch?: number;
}

type Failure = KadminError | KubeError;
type Connect = (target: Target) => Effect.Effect<Exec, KubeError, Scope.Scope>;

const SHORT = "30 seconds";
const LONG = "2 minutes";
const MS_PER_CHANGE = 100;

const MAX_CAUSE = 300;

const faultOf = (text: Buffer): DatabaseFault | undefined => {
  const [word, ...cause] = text.toString().trim().split(/\s+/);
  if (!word) return undefined;
  return { _tag: word === "damaged" ? "Damaged" : "Unreadable", cause: cause.join(" ").slice(0, MAX_CAUSE) };
};

const connectTo = (connect: Connect, target: Target) =>
  Effect.gen(function* () {
    const { exec, call, closed } = yield* makeConnection(connect(target));
    const channel = yield* call("open", SHORT, startProtocol(exec));
    const volume = Effect.map(channel.ask({ name: "volume" }), ([text]): Volume => {
      const realmId = text.toString().trim().slice(0, 64);
      return text.length === 0 ? { _tag: "Empty" } : { _tag: "Seeded", realmId };
    });
    const dump = Effect.map(channel.ask({ name: "dump" }), ([bytes]) => Redacted.make(bytes));
    const position = Effect.flatMap(channel.ask({ name: "position" }), ([text]) => parseLogHeader(text));
    const freshness = Effect.flatMap(channel.ask({ name: "freshness" }), ([text]) => parseFreshness(text));
    const examine = Effect.map(channel.ask({ name: "examine" }), ([text]) => faultOf(text));
    const isFull = Effect.map(channel.ask({ name: "space" }), ([text]) => text.length > 0);
    const observer: ReadOnlySession = {
      volume: call("volume", SHORT, volume),
      dump: call("dump", LONG, dump),
      position: call("position", SHORT, position),
      freshness: call("position", SHORT, freshness),
      checkDatabase: call("examine", LONG, examine),
      isFull: call("volume", SHORT, isFull),
      closed,
    };
    const lock = call("open", SHORT, channel.ask({ name: "lock" }));
    return { call, channel, observer, lock };
  });

const wholeLoad = (name: "seed" | "replace", { keys, principals, base, replicaEpoch }: Contents) =>
  Effect.gen(function* () {
    for (const principal of principals) {
      const problem = storageProblem(principal);
      if (problem)
        yield* new KadminError({ message: `The principal ${JSON.stringify(principal.name)} ${problem}` });
    }
    if (base) {
      yield* Either.mapLeft(
        readDump(keys, base),
        (cause) => new KadminError({ message: `The dump ${cause}` }),
      );
    }
    const now = yield* Clock.currentTimeMillis;
    const records = buildRecords(keys, principals, base, now);
    // With no replica to follow on from, the time puts this database above any forgotten volume of the realm.
    const above = replicaEpoch ?? Math.floor(now / 1000);
    return { name, arguments: [records.length, keys.id, above], payload: dumpOf(records) };
  });

export const makeKadmin = (connect: Connect): Context.Tag.Service<Kadmin> => ({
  openReadOnly: (target) => Effect.map(connectTo(connect, target), ({ observer }) => observer),

  open: ({ keys, ...target }) =>
    Effect.gen(function* () {
      const { call, channel, observer, lock } = yield* connectTo(connect, target);
      const database = podDatabase(channel, keys);
      let loaded = false;
      const load = Effect.map(database.load, () => void (loaded = true));
      const ours = <A>(work: Effect.Effect<A, KadminError>): Effect.Effect<A, KadminError> =>
        Effect.suspend(() =>
          loaded
            ? work
            : new KadminError({ message: `The volume of ${target.pod} does not hold this realm` }),
        );

      // In this order, a reset between the two cannot make the primary look older than it is.
      const freshness = Effect.flatMap(
        channel.ask({ name: "position" }, { name: "primary_epoch" }),
        ([log, epoch]) =>
          Effect.map(parseLogHeader(log), ({ serial }) => ({ epoch: Number(epoch.toString()), serial })),
      );

      yield* lock;
      const volume = yield* observer.volume;
      const isOurs = volume._tag === "Seeded" && volume.realmId === keys.id;
      if (isOurs) yield* call("examine", SHORT, channel.ask({ name: "mend_log" }));
      let fault = isOurs ? yield* observer.checkDatabase : undefined;
      if (fault?._tag === "Damaged") {
        // MIT's error does not say which of its two files is damaged.
        yield* call("examine", SHORT, channel.ask({ name: "mend_lockouts" }));
        fault = yield* observer.checkDatabase;
      }
      if (isOurs && !fault) yield* call("inventory", LONG, load);

      return {
        ...observer,
        fault,
        principals: database.principals,
        freshness: call("position", SHORT, freshness),
        isFull: call("volume", SHORT, database.isFull),
        markVerified: call("volume", SHORT, Effect.asVoid(channel.ask({ name: "verified" }))),
        setAside: (as) => {
          const moved = channel.ask({ name: "set_aside", arguments: [as] });
          return Effect.map(call("volume", SHORT, moved), ([path]) => path.toString().trim());
        },
        refresh: call("inventory", SHORT, ours(database.refresh)),
        apply: (changes) =>
          call("batch", 30_000 + changes.length * MS_PER_CHANGE, ours(database.apply(changes))),
        seed: (principals, base, replicaEpoch) => {
          const request = wholeLoad("seed", { keys, principals, base, replicaEpoch });
          return call("seed", LONG, Effect.zipRight(Effect.flatMap(request, channel.ask), load));
        },
      };
    }),

  replace: (target, contents) =>
    Effect.gen(function* () {
      const request = yield* wholeLoad("replace", contents);
      const { call, channel, lock } = yield* connectTo(connect, target);
      yield* lock;
      yield* call("replace", LONG, channel.ask(request));
    }).pipe(Effect.scoped),
});

/** A KDC's database, reached through one open exec into its pod. */
export class Kadmin extends Context.Tag("Kadmin")<
  Kadmin,
  {
    /** Ends any earlier session on that pod. The mirror is loaded if the volume holds this realm. */
    readonly open: (
      options: Target & { readonly keys: RealmKeys },
    ) => Effect.Effect<Session, Failure, Scope.Scope>;
    readonly openReadOnly: (target: Target) => Effect.Effect<ReadOnlySession, Failure, Scope.Scope>;
    /** Ends any session, and swaps the whole database in one transaction, whichever realm the volume held. */
    readonly replace: (target: Target, contents: Contents) => Effect.Effect<void, Failure>;
  }
>() {
  static readonly layer = Layer.effect(
    Kadmin,
    Effect.map(Kube, (kube) => makeKadmin((target) => kube.exec({ ...target, command: SESSION_COMMAND }))),
  );
}
