import { isDeepStrictEqual } from "node:util";
import { Clock, Effect, type Scope } from "effect";
import type { ServerKey } from "../api/servers.ts";
import type { Principal } from "../kerberos/principal.ts";
import { type Change, nameOf } from "../lifecycle/change.ts";
import { decide } from "../lifecycle/decide.ts";
import { namespaceOf } from "../lifecycle/state.ts";
import type { Events } from "../runtime/events.ts";
import type { BackendError } from "./backend.ts";
import { Claims } from "./claims.ts";
import { decisionInput } from "./decision-input.ts";
import { OwnerIndex } from "./owner-index.ts";
import { makePrincipalWriter, type RealmHandle } from "./principal-writer.ts";
import type { Realm, RealmServer, RealmState } from "./realm.ts";
import { Revocations } from "./revocations.ts";
import { rebuildIndex, sweep, unclaimedIn, type UnclaimedPrincipal } from "./sweep.ts";

/** A server's last `RealmState`, as passes over Principals need it. */
export type RealmStatus =
  | { readonly _tag: "Available"; readonly handle: RealmHandle }
  | { readonly _tag: "Unavailable"; readonly cause: string; readonly since: number }
  | { readonly _tag: "Paused" };

/** Whether every Principals would come out the same in both. */
const isSame = (a: Realm, b: Realm): boolean =>
  a.krb5Conf === b.krb5Conf &&
  a.server.metadata.generation === b.server.metadata.generation &&
  a.revokesOnly === b.revokesOnly &&
  a.keys.masterOnly === b.keys.masterOnly;

const accessOf = ({ grants, deny, admins }: RealmServer["spec"]) => ({ grants, deny, admins });

const makeRegistry = Effect.gen(function* () {
  const [claims, revocations, scope] = yield* Effect.all([Claims, Revocations, Effect.scope]);
  const context = yield* Effect.context<Claims | Revocations | Events | Scope.Scope>();
  const statuses = new Map<ServerKey, RealmStatus>();
  const handles = new Map<ServerKey, RealmHandle>();
  const refreshing = new Set<RealmHandle>();

  const inBackground = (
    { realm }: RealmHandle,
    work: Effect.Effect<void, BackendError>,
  ): Effect.Effect<void> =>
    work.pipe(
      Effect.catchAll((error) => Effect.logWarning(error.message)),
      Effect.catchAllDefect((defect) => Effect.logError("An inventory ended in a defect", defect)),
      Effect.annotateLogs({ namespace: realm.server.metadata.namespace, name: realm.server.metadata.name }),
      Effect.forkIn(scope),
    );

  /** The changes that disable again what a KDC with older data has enabled. */
  const lostRevocations = (realm: Realm): Effect.Effect<ReadonlyArray<Change>> =>
    Effect.map(Clock.currentTimeMillis, (now) => revocations.lostIn(realm, now));

  /** Reads the KDC again, requeues the objects whose principals someone else has changed, and sweeps. */
  const takeInventory = (handle: RealmHandle): Effect.Effect<void, BackendError> =>
    Effect.gen(function* () {
      const { backend } = handle.realm;
      const names = yield* backend.refresh;
      const lost = yield* lostRevocations(handle.realm);
      if (lost.length > 0) yield* backend.apply(lost);
      for (const name of [...names, ...lost.map(nameOf)]) {
        const found = backend.principals.get(name);
        claims.requeue(claims.objectsUsing(handle.realm, found && namespaceOf(found), name));
      }
      yield* sweep(claims, handle);
    });

  /** It runs in the background, so a slow KDC delays no other. A KDC that is busy with one gets no second. */
  const startInventory = (server: ServerKey): Effect.Effect<void> =>
    Effect.suspend(() => {
      const handle = handles.get(server);
      if (!handle || refreshing.has(handle)) return Effect.void;
      refreshing.add(handle);
      const done = Effect.sync(() => refreshing.delete(handle));
      return inBackground(handle, Effect.ensuring(takeInventory(handle), done));
    });

  const close = (server: ServerKey): Effect.Effect<void> => {
    const handle = handles.get(server);
    handles.delete(server);
    return handle?.close ?? Effect.void;
  };

  /** Keeps the server's handle if the backend is the same, so that requests in progress see the new spec too. */
  const open = (server: ServerKey, realm: Realm): Effect.Effect<RealmHandle> =>
    Effect.gen(function* () {
      const before = handles.get(server);
      const kept = before?.realm.backend === realm.backend ? before : undefined;
      const isUnchanged = kept !== undefined && isSame(kept.realm, realm);
      const indexed = kept ?? { realm, owners: new OwnerIndex(realm.backend.capacity) };
      const writer = kept ?? (yield* Effect.provide(makePrincipalWriter(indexed), context));
      const now = yield* Clock.currentTimeMillis;
      const handle = Object.assign(indexed, writer, { realm });
      handles.set(server, handle);
      claims.indexRecords(realm);
      if (isUnchanged) return handle;

      rebuildIndex(claims, handle, now);
      if (!kept)
        for (const principal of realm.backend.principals.values()) revocations.remember(realm, principal);
      if (!kept && before) yield* before.close;
      claims.requeueAll(server, handle);
      // A server that is not ready has not checked its data for lost revocations, which an inventory does.
      yield* inBackground(handle, !kept && realm.revokesOnly ? takeInventory(handle) : sweep(claims, handle));
      return handle;
    });

  return {
    /**
     * Every pass of a server ends with this call. It requeues the server's objects only if something differs. At the
     * start it waits for `claims`, so there is no handle, and no decision, until the whole cluster is known.
     */
    setState: (server: ServerKey, state: RealmState): Effect.Effect<void> =>
      Effect.gen(function* () {
        yield* claims.ready;
        const before = statuses.get(server);
        if (state._tag === "Available") {
          statuses.set(server, { _tag: "Available", handle: yield* open(server, state.realm) });
          // The passes that `open` queued may have run before the status was set.
          if (before?._tag !== "Available") claims.requeueAll(server);
          return;
        }
        const since = before?._tag === "Unavailable" ? before.since : yield* Clock.currentTimeMillis;
        if (state._tag === "Deleted") statuses.delete(server);
        else
          statuses.set(
            server,
            state._tag === "Paused" ? state : { _tag: state._tag, cause: state.cause, since },
          );
        yield* state._tag === "Unavailable" && state.realm ? open(server, state.realm) : close(server);
        if (!isDeepStrictEqual(before, statuses.get(server))) claims.requeueAll(server);
      }),

    /** Every pass of a server begins with this call, so nothing that the pass does can delay a revocation. */
    updateAccess: (key: ServerKey, { metadata, spec }: RealmServer): Effect.Effect<void> =>
      Effect.suspend(() => {
        const handle = handles.get(key);
        if (!handle || handle.realm.server.metadata.uid !== metadata.uid) return Effect.void;
        const { server } = handle.realm;
        if (isDeepStrictEqual(accessOf(server.spec), accessOf(spec))) return Effect.void;
        Object.assign(handle, { realm: { ...handle.realm, server: { ...server, spec: accessOf(spec) } } });
        claims.requeueAll(key);
        return inBackground(handle, sweep(claims, handle));
      }),

    /** Waits until a KDC that is opened now could be checked against every object and Secret. */
    ready: claims.ready,

    lostRevocations,

    /** For filling an empty KDC: the principals that keytab Secrets have, and `base` lacks or has in an older state. */
    refill: (realm: Realm, base: ReadonlyMap<string, Principal>): Effect.Effect<ReadonlyArray<Principal>> =>
      Effect.map(Effect.zipRight(claims.ready, Clock.currentTimeMillis), (now) => {
        claims.indexRecords(realm);
        const indexed = { realm, owners: new OwnerIndex(realm.backend.capacity) };
        return [...claims.publishedNames(realm)].flatMap((name) => {
          const { change } = decide(decisionInput(claims, indexed, { name, now, current: base.get(name) }));
          return change && change._tag !== "Remove" ? [change.after] : [];
        });
      }),

    /** The enabled principals that no object asks for. Undefined while the server's KDC is not open. */
    unclaimed: (server: ServerKey): ReadonlyArray<UnclaimedPrincipal> | undefined => {
      const handle = handles.get(server);
      return handle && unclaimedIn(claims, handle);
    },

    /** Undefined until the server's first pass has ended, and once it is deleted. */
    statusOf: (server: ServerKey): RealmStatus | undefined => statuses.get(server),
    /** These two include servers that are not ready, where principals can only be revoked. */
    handleOf: (server: ServerKey): RealmHandle | undefined => handles.get(server),
    handles: (): ReadonlyArray<RealmHandle> => [...handles.values()],

    startInventory,
    startInventories: Effect.suspend(() => Effect.forEach([...handles.keys()], startInventory)),
  };
});

/**
 * Where the controllers meet. A server's controller says what state its realm is in, and the Principals
 * controller gets a handle with which to write the realm's principals.
 */
export class RealmRegistry extends Effect.Service<RealmRegistry>()("RealmRegistry", {
  scoped: makeRegistry,
  dependencies: [Revocations.Default],
}) {}
