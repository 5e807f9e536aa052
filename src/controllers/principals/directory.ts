import { isDeepStrictEqual } from "node:util";
import { Clock, Effect, type Scope } from "effect";
import { keyOf, type ObjectKey } from "../../kube/object.ts";
import { nameOf } from "../../lifecycle/change.ts";
import { namespaceOf } from "../../lifecycle/state.ts";
import type { Realm, RealmServer, RealmState } from "../../realm/realm.ts";
import { concernedWith } from "./claims.ts";
import { Ledger } from "./ledger.ts";
import { type Converge, makeSteward } from "./steward.ts";
import { recount, sweep } from "./sweep.ts";
import { openRecords, type View, type World } from "./world.ts";

/** A realm whose database is open. */
export interface Desk extends View<Realm> {
  readonly converge: Converge;
}

export type Standing =
  | { readonly _tag: "Available"; readonly desk: Desk }
  | { readonly _tag: "Unavailable"; readonly cause: string; readonly since: number }
  | { readonly _tag: "Paused" | "Starting" | "Deleted" };

export interface Wakers {
  readonly now: (keys: Iterable<ObjectKey>) => void;
  /** Behind edits and creations. */
  readonly later: (keys: Iterable<ObjectKey>) => void;
}

/** What the KrbServer controller has said of each server. */
export interface Directory {
  readonly announce: (server: ObjectKey, announcement: RealmState) => Effect.Effect<void>;
  /** Takes over a server's `grants` and `deny`. */
  readonly updateAccess: (server: RealmServer) => Effect.Effect<void>;
  readonly standingOf: (server: ObjectKey) => Standing;
  /** Also those of servers that are not ready, where principals can only be disabled. */
  readonly desks: () => ReadonlyArray<Desk>;
  readonly deskOf: (server: ObjectKey) => Desk | undefined;
  /** Starts reading each KDC, since a KDC cannot be watched. One that is slow holds up no other. */
  readonly takeInventories: Effect.Effect<void>;
}

const servesAlike = (a: Realm, b: Realm): boolean =>
  a.krb5Conf === b.krb5Conf &&
  a.server.metadata.generation === b.server.metadata.generation &&
  a.revokesOnly === b.revokesOnly &&
  a.keys.masterOnly === b.keys.masterOnly;

export const makeDirectory = (world: World, wake: Wakers, scope: Scope.Scope): Directory => {
  const standings = new Map<ObjectKey, Standing>();
  const desks = new Map<ObjectKey, Desk>();
  const beingRead = new Set<Desk>();
  const logged = <E extends { message: string }>(
    desk: Desk,
    work: Effect.Effect<void, E>,
  ): Effect.Effect<void> =>
    work.pipe(
      Effect.catchAll((error) => Effect.logWarning(error.message)),
      Effect.catchAllDefect((defect) => Effect.logError("An inventory ended in a defect", defect)),
      Effect.annotateLogs({
        namespace: desk.realm.server.metadata.namespace,
        name: desk.realm.server.metadata.name,
      }),
    );

  const openDesk = (realm: Realm): Desk => {
    for (const principal of realm.backend.principals.values()) world.revocations.note(realm, principal);
    const view = { world, realm, ledger: new Ledger() };
    return Object.assign(view, { converge: makeSteward(view, wake.now, scope) });
  };

  const setRealm = (server: ObjectKey, realm: Realm): Effect.Effect<Desk> =>
    Effect.flatMap(Clock.currentTimeMillis, (now) => {
      const before = desks.get(server);
      const kept = before?.realm.backend === realm.backend ? before : undefined;
      const alike = kept && servesAlike(kept.realm, realm);
      // Orders in progress see the new spec too.
      const desk = Object.assign(kept ?? openDesk(realm), { realm });
      desks.set(server, desk);
      openRecords(world, realm);
      if (alike) return Effect.succeed(desk);
      recount(desk, now);
      wake.later(world.objects.keysByIndex("server", server));
      wake.later(world.secrets.byIndex("realm", realm.keys.id).flatMap(world.records.ownerKeysOf));
      wake.later(desk.ledger.objects());
      // Only a database that is served has been checked against the revocations that are remembered.
      const work = !kept && realm.revokesOnly ? inventory(desk) : sweep(desk, desk.converge);
      return Effect.as(Effect.forkIn(logged(desk, work), scope), desk);
    });

  const announce: Directory["announce"] = (server, announcement) =>
    Effect.gen(function* () {
      const now = yield* Clock.currentTimeMillis;
      const before = standings.get(server);
      if (announcement._tag === "Available") {
        standings.set(server, { _tag: "Available", desk: yield* setRealm(server, announcement.realm) });
        // The passes that were queued just now may have run before the server counted as live.
        if (before?._tag !== "Available") wake.later(world.objects.keysByIndex("server", server));
        return;
      }
      const since = before?._tag === "Unavailable" ? before.since : now;
      const after: Standing =
        announcement._tag === "Unavailable"
          ? { _tag: "Unavailable", cause: announcement.cause, since }
          : announcement;
      if (after._tag === "Deleted" && !world.servers.get(server)) standings.delete(server);
      else standings.set(server, after);
      if (announcement._tag === "Unavailable" && announcement.realm)
        yield* setRealm(server, announcement.realm);
      else desks.delete(server);
      if (!isDeepStrictEqual(before, after)) wake.later(world.objects.keysByIndex("server", server));
    });

  const updateAccess: Directory["updateAccess"] = ({ metadata, spec: { grants, deny } }) =>
    Effect.suspend(() => {
      const desk = desks.get(keyOf(metadata));
      if (!desk || desk.realm.server.metadata.uid !== metadata.uid) return Effect.void;
      const { server } = desk.realm;
      if (isDeepStrictEqual([server.spec.grants, server.spec.deny], [grants, deny])) return Effect.void;
      Object.assign(desk, {
        realm: { ...desk.realm, server: { ...server, spec: { ...server.spec, grants, deny } } },
      });
      wake.later(world.objects.keysByIndex("server", keyOf(metadata)));
      return Effect.asVoid(Effect.forkIn(logged(desk, sweep(desk, desk.converge)), scope));
    });

  const inventory = (desk: Desk) =>
    Effect.gen(function* () {
      const { backend: database } = desk.realm;
      const names = yield* database.refresh;
      const lost = world.revocations.lostIn(
        desk.realm,
        database.principals.values(),
        yield* Clock.currentTimeMillis,
      );
      if (lost.length > 0) yield* database.apply(lost);
      for (const name of [...names, ...lost.map(nameOf)]) {
        const found = database.principals.get(name);
        wake.now(concernedWith(desk, found && namespaceOf(found), name));
      }
      yield* sweep(desk, desk.converge);
    });

  const startInventory = (desk: Desk) => {
    if (beingRead.has(desk)) return Effect.void;
    beingRead.add(desk);
    const done = Effect.sync(() => beingRead.delete(desk));
    return Effect.forkIn(Effect.ensuring(logged(desk, inventory(desk)), done), scope);
  };

  return {
    announce,
    updateAccess,
    desks: () => [...desks.values()],
    deskOf: (server) => desks.get(server),
    standingOf: (server) => {
      const stored = world.servers.get(server);
      if (!stored || stored.metadata.deletionTimestamp) return { _tag: "Deleted" };
      const standing = standings.get(server);
      return standing && standing._tag !== "Deleted" ? standing : { _tag: "Starting" };
    },
    takeInventories: Effect.suspend(() => Effect.forEach(desks.values(), startInventory, { discard: true })),
  };
};
