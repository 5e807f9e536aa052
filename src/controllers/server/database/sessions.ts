import { Clock, Context, Effect, ExecutionStrategy, Exit, Layer, Mailbox, Scope, type Stream } from "effect";
import { managedBackend } from "../../../backends/managed/backend.ts";
import type { KadminError } from "../../../backends/managed/kadmin/error.ts";
import { Kadmin, type Session, type Target, type Volume } from "../../../backends/managed/kadmin/kadmin.ts";
import { MAX_REPLICAS } from "../../../backends/managed/names.ts";
import type { Principal } from "../../../kerberos/principal.ts";
import type { RealmKeys } from "../../../kerberos/realm-keys.ts";
import type { KubeError } from "../../../kube/errors.ts";
import { Kube } from "../../../kube/kube.ts";
import { keyOf, type KubeObject, type ObjectKey } from "../../../kube/object.ts";
import { Backend, type BackendService } from "../../../realm/backend.ts";
import { Caches, getOwned, primaryOf, replicasOf } from "../caches.ts";
import { Memo } from "./memo.ts";

/** An open session on a server's primary, and what lives as long as it does. */
export interface PrimarySession {
  readonly backend: BackendService;
  readonly session: Session;
  readonly openedAt: number;
  /** Principals whose keys come from a password, which is slow. */
  readonly derived: Memo<ReadonlyArray<Principal>>;
  /** Nothing but the session's holder changes it. */
  volume: Volume;
  readonly keys: RealmKeys;
  readonly podUid: string | undefined;
  /** The UIDs of the replicas' pods whose databases were found to be no fresher than this one. */
  readonly compared: Set<string | undefined>;
  /** Whether the database was checked against the replicas and the remembered revocations. */
  verified: boolean;
  /** Whether the Principals controller has been given this session's database. */
  announced: boolean;
}

interface Entry {
  readonly held: PrimarySession;
  readonly scope: Scope.CloseableScope;
}

/** Keeps a session that ends as soon as it is opened from becoming a busy loop. */
const MIN_LIFE_MS = 1000;

const makeSessions = Effect.gen(function* () {
  const kadmin = yield* Kadmin;
  const kube = yield* Kube;
  const { owned } = yield* Caches;
  const parent = yield* Effect.scope;
  const wakes = yield* Mailbox.make<ObjectKey>();
  const entries = new Map<ObjectKey, Entry>();

  const release = (key: ObjectKey): Effect.Effect<void> =>
    Effect.suspend(() => {
      const scope = entries.get(key)?.scope;
      entries.delete(key);
      return scope ? Scope.close(scope, Exit.void) : Effect.void;
    });

  const open = (server: KubeObject, target: Target, keys: RealmKeys, podUid: string | undefined) =>
    Effect.gen(function* () {
      const session = yield* kadmin.open({ ...target, keys });
      const wake = Effect.asVoid(wakes.offer(keyOf(server.metadata)));
      const kdcs = {
        primary: () => primaryOf(owned, server),
        replicas: () => replicasOf(owned, server, MAX_REPLICAS),
      };
      const backend = Context.get(yield* Layer.build(managedBackend(session, kdcs, wake)), Backend);
      const openedAt = yield* Clock.currentTimeMillis;
      const held: PrimarySession = {
        backend,
        session,
        openedAt,
        derived: new Memo(),
        volume: yield* session.volume,
        keys,
        podUid,
        compared: new Set(),
        verified: false,
        announced: false,
      };
      return held;
    }).pipe(Effect.provideService(Kadmin, kadmin), Effect.provideService(Kube, kube));

  const reopenWhenClosed = (key: ObjectKey, entry: Entry) =>
    Effect.gen(function* () {
      const reason = yield* entry.held.session.closed;
      if (entries.get(key) !== entry) return;
      yield* release(key);
      yield* Effect.logInfo(reason.message);
      yield* Effect.sleep(Math.max(0, entry.held.openedAt + MIN_LIFE_MS - (yield* Clock.currentTimeMillis)));
      yield* wakes.offer(key);
    });

  const hold = (server: KubeObject, target: Target, keys: RealmKeys) =>
    Effect.gen(function* () {
      const key = keyOf(server.metadata);
      const podUid = getOwned(owned.pods, server, target.pod)?.metadata.uid;
      const existing = entries.get(key)?.held;
      if (existing?.keys.id === keys.id && existing.podUid === podUid) return existing;
      yield* release(key);
      const scope = yield* Scope.fork(parent, ExecutionStrategy.sequential);
      const held = yield* Scope.extend(open(server, target, keys, podUid), scope).pipe(
        Effect.onError(() => Scope.close(scope, Exit.void)),
      );
      const entry = { held, scope };
      entries.set(key, entry);
      yield* Effect.forkIn(reopenWhenClosed(key, entry), parent);
      return held;
    });

  return {
    hold,
    release,
    current: (key: ObjectKey) => entries.get(key)?.held,
    wakes: Mailbox.toStream(wakes),
  };
});

/** At most one session for each server. */
export class PrimarySessions extends Context.Tag("Sessions")<
  PrimarySessions,
  {
    /** The session that is open on this pod for this realm, or a new one. */
    readonly hold: (
      server: KubeObject,
      target: Target,
      keys: RealmKeys,
    ) => Effect.Effect<PrimarySession, KadminError | KubeError>;
    readonly release: (server: ObjectKey) => Effect.Effect<void>;
    readonly current: (server: ObjectKey) => PrimarySession | undefined;
    /** Servers whose session has ended, whose database someone else has changed, or whose volume has filled up. */
    readonly wakes: Stream.Stream<ObjectKey>;
  }
>() {
  static readonly layer = Layer.scoped(PrimarySessions, makeSessions);
}
