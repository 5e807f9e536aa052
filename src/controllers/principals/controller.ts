import { Clock, type Context, Effect, Mailbox, type Scope, Stream } from "effect";
import { MANAGED_BY_LABEL, MANAGER } from "../../api/names.ts";
import { Principalss } from "../../api/principals.ts";
import type { KubeError } from "../../kube/errors.ts";
import { Secret } from "../../kube/kind.ts";
import { Kube } from "../../kube/kube.ts";
import { keyOf, type ObjectKey } from "../../kube/object.ts";
import type { RealmRegistry } from "../../realm/registry.ts";
import { runController } from "../../runtime/controller.ts";
import { Events } from "../../runtime/events.ts";
import { watchKeys } from "../../runtime/key-watch.ts";
import { Priority } from "../../runtime/priority.ts";
import { Repairs } from "../../runtime/repairs.ts";
import { keysFrom } from "../../runtime/triggers.ts";
import { makeDirectory } from "./directory.ts";
import { exposeMetrics } from "./metrics.ts";
import { reconcile } from "./pass/reconcile.ts";
import { PasswordStore } from "./password-store.ts";
import { refill } from "./refill.ts";
import { Revocations } from "./revocations.ts";
import { makeSources, type PrincipalsOptions } from "./sources.ts";
import { PodHostQuota } from "./spec/pod-hosts.ts";
import { repeatedRequests } from "./spec/requests.ts";
import { unclaimedIn } from "./sweep.ts";
import type { World } from "./world.ts";

const CONCURRENCY = 56;
// Watches, lists and inventories find every change. Passes over unchanged objects are only a safety net.
const RESYNC_LIMIT = 200;

export interface PrincipalsController {
  readonly realms: Context.Tag.Service<RealmRegistry>;
  readonly run: Effect.Effect<never, never, Kube | Events>;
}

/** The keys of the objects that a change elsewhere concerns. */
const triggersOf = (world: World): ReadonlyArray<Stream.Stream<ObjectKey, never, Kube>> => {
  const { objects, secrets, passwords, options } = world;
  const users = (secret: ObjectKey): ReadonlyArray<ObjectKey> => {
    passwords.expire(secret);
    return objects.keysByIndex("secret", secret);
  };
  const foreign = watchKeys(Secret, {
    namespaces: options.namespaces,
    labelSelector: `${MANAGED_BY_LABEL}!=${MANAGER}`,
  });
  return [
    keysFrom(secrets, (secret) => [...world.records.ownerKeysOf(secret), ...users(keyOf(secret.metadata))]),
    Stream.mapConcat(foreign, (event) =>
      event._tag === "Changed" ? users(event.key) : passwordUsers(world),
    ),
    keysFrom(world.statefulSets, ({ metadata }) => objects.keysByIndex("statefulSet", keyOf(metadata))),
  ];
};

const passwordUsers = ({ objects, passwords }: World): ReadonlyArray<ObjectKey> => {
  const users = (secret: ObjectKey): ReadonlyArray<ObjectKey> => objects.keysByIndex("secret", secret);
  return passwords.expireAll((secret) => users(secret).length > 0).flatMap(users);
};

/** The keys that come by the thousand. */
const backgroundOf = (world: World): ReadonlyArray<Stream.Stream<ObjectKey>> => [
  keysFrom(world.namespaces, ({ metadata }) => world.objects.keysByIndex("namespace", metadata.name)),
  Stream.mapConcat(world.servers.changes, ({ key, before, after }) =>
    before && after && !after.metadata.deletionTimestamp ? [] : world.objects.keysByIndex("server", key),
  ),
  Stream.mapConcat(Stream.tick(world.options.resyncInterval), () => passwordUsers(world)),
];

/** A pass sees only the present text, so it cannot tell that one which was handled has just been set again. */
const warnOfRepeatedRequests = ({ objects, events }: World): Effect.Effect<void> =>
  Stream.runForEach(objects.changes, ({ before, after }) =>
    Effect.forEach(before && after ? repeatedRequests(before, after) : [], (kind) => {
      const message = `The ${kind} annotation was set to the text that was handled last, so it does nothing. Set a new text.`;
      return events.warning(Principalss, after!, "RequestIgnored", message);
    }),
  );

/** Returns once the caches are filled, so a refill never works from half of the Secrets. */
export const makePrincipalsController = (
  options: PrincipalsOptions,
): Effect.Effect<PrincipalsController, KubeError, Kube | Events | Scope.Scope> =>
  Effect.gen(function* () {
    const sources = yield* makeSources(options);
    const world: World = {
      ...sources,
      options,
      passwords: new PasswordStore(yield* Kube),
      revocations: new Revocations(),
      podHosts: new PodHostQuota(),
      repairs: new Repairs(),
      events: yield* Events,
      departures: new WeakMap(),
    };
    const [urgent, patient] = [yield* Mailbox.make<ObjectKey>(), yield* Mailbox.make<ObjectKey>()];
    const wake = {
      now: (keys: Iterable<ObjectKey>) => void urgent.unsafeOfferAll(keys),
      later: (keys: Iterable<ObjectKey>) => void patient.unsafeOfferAll(keys),
    };
    const directory = makeDirectory(world, wake, yield* Effect.scope);
    yield* exposeMetrics(sources);

    const passes = runController({
      name: "principals",
      cache: world.objects,
      triggers: [Mailbox.toStream(urgent), ...triggersOf(world)],
      background: [Mailbox.toStream(patient), ...backgroundOf(world)],
      concurrency: CONCURRENCY,
      resyncLimit: RESYNC_LIMIT,
      reconcile: (key, priority) =>
        reconcile({ world, directory, wake, key, urgent: priority === Priority.Edit }),
    });
    const inventories = Effect.forever(Effect.delay(directory.takeInventories, options.resyncInterval));

    return {
      realms: {
        setState: directory.announce,
        updateAccess: directory.updateAccess,
        lostRevocations: (realm) =>
          Effect.map(Clock.currentTimeMillis, (now) =>
            world.revocations.lostIn(realm, realm.backend.principals.values(), now),
          ),
        unclaimed: (server) => {
          const desk = directory.deskOf(server);
          return desk && unclaimedIn(desk);
        },
        refill: (realm, base) =>
          Effect.map(Clock.currentTimeMillis, (now) => refill(world, realm, base, now)),
      },
      run: Effect.raceFirst(passes, Effect.zipRight(Effect.fork(warnOfRepeatedRequests(world)), inventories)),
    };
  });
