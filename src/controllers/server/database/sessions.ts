import { Clock, Context, Effect, ExecutionStrategy, Exit, Layer, Schedule, Scope } from "effect";
import { type AdminRights, makeAdminRights } from "../../../backends/managed/admin-rights.ts";
import { managedBackend } from "../../../backends/managed/backend.ts";
import { Kadmin, type Session, type Target, type Volume } from "../../../backends/managed/kadmin/kadmin.ts";
import { MAX_REPLICAS } from "../../../backends/managed/names.ts";
import { hasFirstPasswords } from "../../../backends/managed/people.ts";
import type { RealmKeys } from "../../../kerberos/realm-keys.ts";
import { Kube } from "../../../kube/kube.ts";
import { keyOf, type KubeObject, type ObjectKey } from "../../../kube/object.ts";
import { Backend, type BackendService } from "../../../realm/backend.ts";
import { RealmRegistry } from "../../../realm/registry.ts";
import { Caches, getOwned, primaryOf, replicasOf } from "../caches.ts";
import { Requeues } from "../requeues.ts";
import { makePrincipalCache, type PrincipalCache } from "./system-sync.ts";

/** An open kadmin session with a server's primary, and what passes remember for as long as it lasts. */
export interface PrimarySession {
  readonly kadmin: Session;
  readonly backend: BackendService;
  readonly adminRights: AdminRights;
  /** The policy for people that the KDC was last seen to have. */
  peoplePolicy?: string;
  readonly scope: Scope.CloseableScope;
  readonly openedAt: number;
  /** The latest of the one generation that the session is for. */
  keys: RealmKeys;
  readonly podUid: string | undefined;
  readonly principalCache: PrincipalCache;
  /** Read only once, since the session's lock keeps anyone else from filling or emptying it. */
  volume: Volume;
  /** The UIDs of the replicas' pods whose databases were found to be no fresher than this one. */
  readonly compared: Set<string | undefined>;
  /** Whether the database was checked against the replicas and the remembered revocations. */
  verified: boolean;
  /** Whether the RealmRegistry has been given `backend`. */
  registered: boolean;
}

/** Keeps a session that ends as soon as it is opened from causing a busy loop. */
const MIN_LIFE_MS = 1000;

/** A session with only the master key ends once the rest is back. */
const isSameGeneration = (a: RealmKeys, b: RealmKeys): boolean =>
  a.id === b.id && a.tag === b.tag && a.masterOnly === b.masterOnly;

const make = Effect.gen(function* () {
  const kadmin = yield* Kadmin;
  const services = Context.add(Context.make(Kadmin, kadmin), Kube, yield* Kube);
  const { owned } = yield* Caches;
  const parent = yield* Effect.scope;
  const [requeues, registry] = yield* Effect.all([Requeues, RealmRegistry]);
  // Not an RcMap or a ScopedCache: those open a resource from its key alone, and this takes a pod and keys.
  const sessions = new Map<ObjectKey, PrimarySession>();

  const close = Effect.fnUntraced(function* (key: ObjectKey) {
    const session = sessions.get(key);
    sessions.delete(key);
    if (session) yield* Scope.close(session.scope, Exit.void);
  });

  const requeueWhenLost = Effect.fnUntraced(function* (key: ObjectKey, session: PrimarySession) {
    const reason = yield* session.kadmin.closed;
    if (sessions.get(key) !== session) return;
    yield* close(key);
    yield* Effect.logInfo(reason.message);
    yield* Effect.sleep(Math.max(0, session.openedAt + MIN_LIFE_MS - (yield* Clock.currentTimeMillis)));
    yield* requeues.now(key);
  });

  /**
   * Two changes by others should not wait for a resync. One is an admin that is made by hand. The other is a person's
   * first kpasswd: until their Secret notes it, a lost volume would bring the first password back.
   */
  const watchForChanges = (key: ObjectKey, session: Session, { lacksAdmin }: AdminRights) =>
    Effect.gen(function* () {
      const isAwaited = lacksAdmin() || hasFirstPasswords(session.principals.values());
      if (isAwaited && (yield* session.isChangedByOthers)) yield* registry.startInventory(key);
    }).pipe(Effect.schedule(Schedule.spaced("1 second")), Effect.ignore);

  const connect = Effect.fnUntraced(function* (server: KubeObject, target: Target, keys: RealmKeys) {
    const session = yield* kadmin.open({ ...target, keys });
    const kdcs = {
      primary: () => primaryOf(owned, server),
      replicas: () => replicasOf(owned, server, MAX_REPLICAS),
    };
    const key = keyOf(server.metadata);
    const adminRights = yield* makeAdminRights(session, keys.realm);
    yield* Effect.forkScoped(watchForChanges(key, session, adminRights));
    const layer = managedBackend({ ...session, apply: adminRights.apply }, kdcs, requeues.now(key));
    return {
      adminRights,
      kadmin: session,
      backend: Context.get(yield* Effect.provide(Layer.build(layer), services), Backend),
      openedAt: yield* Clock.currentTimeMillis,
      principalCache: yield* makePrincipalCache(keys),
      volume: yield* session.volume,
    };
  });

  const open = Effect.fnUntraced(function* (server: KubeObject, target: Target, keys: RealmKeys) {
    const key = keyOf(server.metadata);
    const podUid = getOwned(owned.pods, server, target.pod)?.metadata.uid;
    const existing = sessions.get(key);
    if (existing && isSameGeneration(existing.keys, keys) && existing.podUid === podUid)
      return Object.assign(existing, { keys });
    yield* close(key);
    const scope = yield* Scope.fork(parent, ExecutionStrategy.sequential);
    const connected = yield* Scope.extend(connect(server, target, keys), scope).pipe(
      Effect.onError(() => Scope.close(scope, Exit.void)),
    );
    const unchecked = { compared: new Set<string | undefined>(), verified: false, registered: false };
    const session: PrimarySession = { ...connected, ...unchecked, scope, keys, podUid };
    sessions.set(key, session);
    yield* Effect.forkIn(requeueWhenLost(key, session), parent);
    return session;
  });

  return {
    /** Returns the server's session if that is with this pod and these keys, and otherwise replaces it. */
    open,
    close,
    get: (key: ObjectKey) => sessions.get(key),
  };
});

/** Keeps at most one session for each server open between passes. */
export class PrimarySessions extends Context.Tag("PrimarySessions")<
  PrimarySessions,
  Effect.Effect.Success<typeof make>
>() {
  static readonly layer = Layer.scoped(PrimarySessions, make);
}
