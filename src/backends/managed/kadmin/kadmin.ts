import { FileSystem } from "@effect/platform/FileSystem";
import { Clock, Context, Effect, Either, Layer, Redacted, type Scope } from "effect";
import { buildRecords, type Dump, dumpOf, readDump } from "../../../kerberos/dump.ts";
import { type Entry, parseEntry } from "../../../kerberos/entry.ts";
import type { Principal } from "../../../kerberos/principal.ts";
import type { RealmKeys } from "../../../kerberos/realm-keys.ts";
import { storageProblem } from "../../../kerberos/storable.ts";
import type { KubeError } from "../../../kube/errors.ts";
import type { Exec, ExecOptions } from "../../../kube/exec.ts";
import { Kube } from "../../../kube/kube.ts";
import type { PrincipalStore } from "../../../realm/backend.ts";
import { SESSION_COMMAND } from "../../pod/channel.ts";
import { makeConnection } from "../../pod/connection.ts";
import { templatePath } from "../../../kerberos/templates.ts";
import { type Call, type KadminError, kadminError } from "./error.ts";
import type { MasterKeyChange } from "./master-key-change.ts";
import { type PodDatabase, podDatabase } from "./pod-database.ts";
import { FAILURES, isRequestFailure, startProtocol } from "./protocol.ts";
import { type Freshness, type LogPosition, parseFreshness, parseLogHeader } from "./update-log.ts";

export type Target = Omit<ExecOptions, "command">;

export type Volume = { readonly _tag: "Empty" } | { readonly _tag: "Filled"; readonly realmId: string };

/** Why a database cannot be used. A `Damaged` one is lost, while an `Unreadable` one may be intact. */
export interface DatabaseFault {
  readonly _tag: "Damaged" | "Unreadable";
  readonly cause: string;
}

/** Reads a primary or a replica. It takes no lock and never writes to the volume. Any failure closes it. */
export interface ReadOnlySession {
  readonly volume: Call<Volume>;
  /** Needs a filled volume, as does `position`. `readDump` checks and decodes it. */
  readonly dump: Call<Dump>;
  /** The same, but also of a database that the pod's master key does not open. */
  readonly dumpUnopened: Call<Dump>;
  /** The entry K/M, which can be read without a master key. Undefined if there is no database that has it. */
  readonly masterEntry: Call<Entry | undefined>;
  /** The SHA-256 of the master key's file and the keytab, as the pod has them mounted. */
  readonly mountedKeys: Call<string>;
  /** Whether that keytab logs in at the pod's own KDC. */
  readonly logsIn: Call<boolean>;
  /** For a replica: whether it can log in at the primary, and connect to its kadmind. */
  readonly reachesPrimary: Call<boolean>;
  /** Lets a primary serve for so long without another confirmation, or with 0 for good. */
  readonly confirmPrimary: (forMs: number) => Call<Volume>;
  readonly position: Call<LogPosition>;
  readonly freshness: Call<Freshness>;
  /** Reads the whole database of a filled volume. */
  readonly checkDatabase: Call<DatabaseFault | undefined>;
  readonly isFull: Call<boolean>;
  /** Fails a replica's readiness probe for 30 seconds, or until it has reached this position. */
  readonly markUnready: (until: LogPosition) => Call<void>;
  /** Completes, with the reason, when the exec has ended. */
  readonly closed: Effect.Effect<KadminError>;
}

/** The only writer of a primary. `refresh` and `apply` fail unless its volume has this realm, with no fault. */
export interface Session
  extends ReadOnlySession, PrincipalStore, Pick<PodDatabase, "isChangedByOthers" | "ensurePeoplePolicy"> {
  /** What was wrong with this realm's database when the session was opened. */
  readonly fault: DatabaseFault | undefined;
  /** Fills an empty volume with `principals` written over `base`, and loads the snapshot. */
  readonly fill: (
    principals: ReadonlyArray<Principal>,
    rest?: Partial<Omit<Contents, "principals">>,
  ) => Call<void>;
  readonly masterKey: MasterKeyChange;
  /** Gives kadmind these lines after its fixed ACL, and restarts it unless it had just those. */
  readonly setAdminAcl: (lines: string) => Call<void>;
  /** Like `isFull`, but on a full volume it also frees the space that is reserved for revocations. */
  readonly updateReserve: Call<boolean>;
  /** Moves the database to a folder, whose path it gives. Open a new session to fill the volume. */
  readonly setAside: (as: "damaged" | "outdated") => Call<string>;
  /** Lets the KDC start, which otherwise waits a while for the operator to check its database. */
  readonly markVerified: Call<void>;
  /** Whether the KDC gave up that wait, and no session has verified its database since. */
  readonly servesUnverified: Call<boolean>;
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

export const SCRIPTS = ["scripts/volume.sh", "session-writers.sh", "session.sh"];
const SHORT = "30 seconds";
const LONG = "2 minutes";
const MS_PER_CHANGE = 100;
const MAX_CAUSE = 300;

const parseFault = (text: string): DatabaseFault | undefined => {
  const [kind, ...cause] = text.trim().split(/\s+/);
  if (!kind) return undefined;
  return { _tag: kind === "damaged" ? "Damaged" : "Unreadable", cause: cause.join(" ").slice(0, MAX_CAUSE) };
};

const parseVolume = (text: string): Volume =>
  text === "" ? { _tag: "Empty" } : { _tag: "Filled", realmId: text.trim().slice(0, 64) };

const connectTo = Effect.fnUntraced(function* (connect: Connect, script: Buffer, target: Target) {
  const { exec, call, closed } = yield* makeConnection(connect(target), FAILURES);
  const protocol = yield* call("open", SHORT, startProtocol(exec, script));
  const ask = (name: string, ...words: Array<string | number>) =>
    Effect.map(protocol.ask({ name, arguments: words }), String);
  const readOnly: ReadOnlySession = {
    volume: call("volume", SHORT, Effect.map(ask("realm_id"), parseVolume)),
    dump: Effect.map(call("dump", LONG, protocol.ask({ name: "dump" })), Redacted.make),
    dumpUnopened: Effect.map(call("dump", LONG, protocol.ask({ name: "dump_unopened" })), Redacted.make),
    masterEntry: call(
      "examine",
      LONG,
      Effect.map(ask("master_entry"), (line) => parseEntry(line.trimEnd())),
    ),
    mountedKeys: call(
      "volume",
      SHORT,
      Effect.map(ask("mounted_keys"), (text) => text.slice(0, 64)),
    ),
    logsIn: call("examine", SHORT, Effect.map(ask("logs_in"), Boolean)),
    reachesPrimary: call("position", SHORT, Effect.map(ask("reaches_primary"), Boolean)),
    confirmPrimary: (forMs) =>
      call("volume", SHORT, Effect.map(ask("confirm_primary", Math.floor(forMs / 1000)), parseVolume)),
    position: call("position", SHORT, Effect.flatMap(ask("log_header"), parseLogHeader)),
    freshness: call("position", SHORT, Effect.flatMap(ask("freshness"), parseFreshness)),
    checkDatabase: call("examine", LONG, Effect.map(ask("check_database"), parseFault)),
    isFull: call("volume", SHORT, Effect.map(ask("check_space"), Boolean)),
    markUnready: ({ time }) => call("position", SHORT, ask("mark_unready", time)),
    closed,
  };
  return { call, ask, protocol, readOnly, lock: call("open", SHORT, ask("lock")) };
});

const loadRequest = Effect.fnUntraced(function* (
  name: "fill" | "replace",
  { keys, principals, base, replicaEpoch }: Contents,
) {
  for (const principal of principals) {
    const problem = storageProblem(principal);
    if (problem) yield* kadminError(`The principal ${JSON.stringify(principal.name)} ${problem}`);
  }
  if (base) yield* Either.mapLeft(readDump(keys, base), (cause) => kadminError(`The dump ${cause}`));
  const now = yield* Clock.currentTimeMillis;
  const records = buildRecords(keys, principals, base, now);
  // Without a replica's epoch, the time makes this database fresher than any old volume of the realm.
  const above = replicaEpoch ?? Math.floor(now / 1000);
  return { name, arguments: [records.length, keys.id, above], payload: dumpOf(records) };
});

const openSession = Effect.fnUntraced(function* (
  connect: Connect,
  script: Buffer,
  target: Target,
  keys: RealmKeys,
) {
  const { call, ask, protocol, readOnly, lock } = yield* connectTo(connect, script, target);
  const database = podDatabase(protocol, keys);
  let loaded = false;
  const load = Effect.map(database.load, () => (loaded = true));
  const ifLoaded = <A>(work: Call<A>) =>
    Effect.suspend(() =>
      loaded ? work : kadminError(`The volume of ${target.pod} does not hold this realm`),
    );

  const loadOrFindFault = Effect.gen(function* () {
    yield* call("examine", SHORT, ask("repair_update_log"));
    // Loading reads every entry, so a database that loads needs no other check.
    const tryLoad = Effect.catchIf(load, isRequestFailure, () => Effect.void);
    if (yield* call("inventory", LONG, tryLoad)) return undefined;
    let fault = yield* readOnly.checkDatabase;
    if (fault?._tag === "Damaged") {
      // MIT's error does not say which of its two files is damaged, so the expendable one is replaced first.
      yield* call("examine", SHORT, ask("repair_lockouts"));
      fault = yield* readOnly.checkDatabase;
    }
    if (!fault) yield* call("inventory", LONG, load);
    return fault;
  });

  yield* lock;
  const volume = yield* readOnly.volume;
  return {
    ...readOnly,
    fault: volume._tag === "Filled" && volume.realmId === keys.id ? yield* loadOrFindFault : undefined,
    principals: database.principals,
    freshness: call("position", SHORT, Effect.flatMap(ask("primary_freshness"), parseFreshness)),
    updateReserve: call("volume", SHORT, database.updateReserve),
    markVerified: call("volume", SHORT, ask("mark_verified")),
    servesUnverified: call("volume", SHORT, Effect.map(ask("serves_unverified"), Boolean)),
    setAside: (as) => Effect.map(call("volume", SHORT, ask("set_aside", as)), (path) => path.trim()),
    refresh: call("inventory", SHORT, ifLoaded(database.refresh)),
    isChangedByOthers: call("position", SHORT, ifLoaded(database.isChangedByOthers)),
    ensurePeoplePolicy: (line) => call("batch", LONG, ifLoaded(database.ensurePeoplePolicy(line))),
    setAdminAcl: (lines) =>
      call("batch", LONG, protocol.ask({ name: "set_admin_acl", payload: Buffer.from(lines) })),
    apply: (changes) =>
      call("batch", 30_000 + changes.length * MS_PER_CHANGE, ifLoaded(database.apply(changes))),
    masterKey: {
      switchTo: (principals) => call("batch", LONG, ifLoaded(database.masterKey.switchTo(principals))),
      reencrypt: call("batch", LONG, ifLoaded(database.masterKey.reencrypt)),
      purge: call("batch", LONG, ifLoaded(database.masterKey.purge)),
    },
    fill: (principals, rest) => {
      const request = loadRequest("fill", { keys, ...rest, principals });
      return call("seed", LONG, Effect.zipRight(Effect.flatMap(request, protocol.ask), load));
    },
  } satisfies Session;
});

export const makeKadmin = (connect: Connect, script: Buffer): Context.Tag.Service<Kadmin> => {
  const start = (target: Target) => connectTo(connect, script, target);
  const versions = new Map<string, string>();
  return {
    open: ({ keys, ...target }) => openSession(connect, script, target, keys),
    openReadOnly: (target) => Effect.map(start(target), ({ readOnly }) => readOnly),
    replace: (target, contents) =>
      Effect.gen(function* () {
        const request = yield* loadRequest("replace", contents);
        const { call, protocol, lock } = yield* start(target);
        yield* lock;
        yield* call("replace", LONG, protocol.ask(request));
      }).pipe(Effect.scoped),
    mitVersion: (target, imageId) =>
      Effect.gen(function* () {
        if (!versions.has(imageId)) versions.set(imageId, yield* (yield* start(target)).ask("mit_version"));
        return versions.get(imageId)!;
      }).pipe(Effect.scoped),
  };
};

/**
 * A KDC's database, reached through one open exec into its pod, which runs templates/session.sh. That reads and
 * writes keys with `kdb5_util`, and uses `kadmin.local` only to add a name, remove one, or change a person's flags.
 */
export class Kadmin extends Context.Tag("Kadmin")<
  Kadmin,
  {
    /** Ends any earlier session on that pod. The snapshot is loaded if the volume has this realm. */
    readonly open: (
      options: Target & { readonly keys: RealmKeys },
    ) => Effect.Effect<Session, Failure, Scope.Scope>;
    readonly openReadOnly: (target: Target) => Effect.Effect<ReadOnlySession, Failure, Scope.Scope>;
    /** Ends any session, and swaps the whole database in one transaction, whichever realm the volume had. */
    readonly replace: (target: Target, contents: Contents) => Effect.Effect<void, Failure>;
    /** The output of `klist -V`. It is read once for each image. */
    readonly mitVersion: (target: Target, imageId: string) => Effect.Effect<string, Failure>;
  }
>() {
  static readonly layer = Layer.effect(
    Kadmin,
    Effect.gen(function* () {
      const [kube, files] = yield* Effect.all([Kube, FileSystem]);
      const scripts = yield* Effect.forEach(SCRIPTS.map(templatePath), files.readFile);
      const connect: Connect = (target) => kube.exec({ ...target, command: SESSION_COMMAND });
      return makeKadmin(connect, Buffer.concat(scripts));
    }).pipe(Effect.orDie),
  );
}
