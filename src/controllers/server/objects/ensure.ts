import { Array as Arr, Effect, Either } from "effect";
import type { KrbServer } from "../../../api/krb-server.ts";
import { NO_PRUNING } from "../../../api/names.ts";
import { inheritancePatch } from "../../../backends/managed/inherited-metadata.ts";
import {
  type Hosts,
  labelsOf,
  namesOf,
  type Role,
  volumeClaimName,
} from "../../../backends/managed/names.ts";
import type { KubeError } from "../../../kube/errors.ts";
import type { StatefulSet } from "../../../kube/kind.ts";
import { Kube } from "../../../kube/kube.ts";
import { keyOf, type KubeObject } from "../../../kube/object.ts";
import type { Cache } from "../../../runtime/cache.ts";
import { Wait } from "../../../runtime/errors.ts";
import { Caches, getOwned, kdcsOf, primaryOf } from "../caches.ts";
import { externalKrb5Conf } from "../render/client-config.ts";
import type { KdcObjects } from "../render/kdc-template.ts";
import { belongsTo, keepAllocated, keepClaimsAndRestart } from "./drift.ts";
import { deleteOwned, nameTaken, type ObjectError, OwnedObjects } from "./owned-objects.ts";
import { makesOutdatedClaims, mustGrow } from "./storage.ts";

const EXTERNAL_CONF = "krb5-external.conf";

type Outcome = Either.Either<unknown, ObjectError>;

/** Each object is written whatever became of the others, so that one problem harms no more than it must. */
export interface Outcomes {
  /** Without it no client reaches the realm. */
  readonly service: Outcome;
  readonly primary: Outcome;
  /** The StatefulSets, as this pass found or made them right. */
  readonly sets: ReadonlyArray<StatefulSet>;
  readonly others: ReadonlyArray<Outcome>;
}

/** A StatefulSet mounts any claim that has the right name. */
const refuseForeignClaims = (server: KrbServer, role: Role) =>
  Effect.gen(function* () {
    const { owned } = yield* Caches;
    if (server.spec.storage.type === "Ephemeral") return;
    for (const member of kdcsOf(owned, server)) {
      if (member.role !== role || member.claim) continue;
      const key = keyOf({ namespace: server.metadata.namespace, name: volumeClaimName(role, member.name) });
      const claim = yield* owned.claims.refresh(key);
      if (claim && !belongsTo(server.metadata.name, claim)) yield* nameTaken(owned.claims.kind, claim);
    }
  });

const ensureSet = (server: KrbServer, objects: KdcObjects, role: Role) =>
  Effect.gen(function* () {
    const { statefulSets } = (yield* Caches).owned;
    const desired = objects[role];
    const live = getOwned(statefulSets, server, desired.metadata.name);
    if (live?.spec?.replicas !== desired.spec?.replicas) yield* refuseForeignClaims(server, role);
    if (
      live &&
      !live.metadata.deletionTimestamp &&
      makesOutdatedClaims(live, desired, server.spec.storage.size)
    ) {
      // A successor that is refused would leave the pods without an owner. Admission comes before the name is checked.
      yield* Effect.catchIf(
        (yield* Kube).create(statefulSets.kind, desired, { dryRun: true }),
        ({ status }) => status === 409,
        () => Effect.void,
      );
      // The pods stay, and the next StatefulSet adopts them.
      yield* statefulSets.delete(live.metadata, { uid: live.metadata.uid, orphan: true });
    }
    return yield* (yield* OwnedObjects).ensure(statefulSets, server, desired, keepClaimsAndRestart);
  });

/** The StatefulSet is scaled to nothing before it goes, which takes the replicas' volumes along. */
const ensureReplicas = (server: KrbServer, objects: KdcObjects) =>
  Effect.gen(function* () {
    const { statefulSets } = (yield* Caches).owned;
    if (server.spec.replicas > 1) {
      return yield* ensureSet(server, objects, "replica");
    }
    if (!getOwned(statefulSets, server, objects.replica.metadata.name)) return undefined;
    const { metadata, status } = yield* ensureSet(server, objects, "replica");
    if (status?.observedGeneration === metadata.generation && status?.replicas === 0) {
      yield* deleteOwned(statefulSets, server, metadata.name);
    }
    return undefined;
  });

const ensureClientConfig = (server: KrbServer, objects: KdcObjects, hosts: Hosts, krb5Conf: string) =>
  Effect.gen(function* () {
    const { owned } = yield* Caches;
    const { name } = objects.external.metadata;
    const node = primaryOf(owned, server).pod?.status?.hostIP;
    const service = getOwned(owned.services, server, name);
    const published = getOwned(owned.configMaps, server, namesOf(server.metadata.name).clientConfig)?.data;
    // Between two pods there is no node's address, and the last one still leads to the Service.
    const last = service && !node ? published?.[EXTERNAL_CONF] : undefined;
    const external = externalKrb5Conf(server, hosts, service, node) ?? last;
    const data = { "krb5.conf": krb5Conf, ...(external && { [EXTERNAL_CONF]: external }) };
    yield* (yield* OwnedObjects).ensure(owned.configMaps, server, objects.clientConfig(data));
    if (!service || external) return;
    const message = `The Service ${name} has no outside address yet. Wait for one, or set spec.external.address.`;
    yield* new Wait({ reason: "AddressPending", message });
  });

const growClaims = (server: KrbServer): Effect.Effect<void, KubeError, Caches> =>
  Effect.gen(function* () {
    const { owned } = yield* Caches;
    const storage = server.spec.storage.size;
    for (const { claim } of kdcsOf(owned, server)) {
      if (claim && mustGrow(claim, storage)) {
        yield* owned.claims.patch(claim.metadata, { spec: { resources: { requests: { storage } } } });
      }
    }
  });

/** The claims and the realm Secret outlive the server, and are never written as a whole. */
const passOnMetadata = (server: KrbServer): Effect.Effect<void, KubeError, Caches> =>
  Effect.gen(function* () {
    const { owned } = yield* Caches;
    const own = { labels: labelsOf(server.metadata.name), annotations: NO_PRUNING };
    const passOn = <A extends KubeObject>(cache: Cache<A>, object: A | undefined) => {
      const patch = object && inheritancePatch(server, object.metadata, own);
      return patch ? Effect.asVoid(cache.patch(object.metadata, patch)) : Effect.void;
    };
    for (const { claim } of kdcsOf(owned, server)) yield* passOn(owned.claims, claim);
    if (server.spec.realmSecretRef) return;
    yield* passOn(owned.secrets, getOwned(owned.secrets, server, namesOf(server.metadata.name).realm));
  });

/** Fails only when the pods would mount files that are not this server's. */
export const ensureObjects = (
  server: KrbServer,
  objects: KdcObjects,
  hosts: Hosts,
  krb5Conf: string,
): Effect.Effect<Outcomes, ObjectError, Caches | OwnedObjects | Kube> =>
  Effect.gen(function* () {
    const { secrets, configMaps, services, disruptionBudgets } = (yield* Caches).owned;
    const { ensure } = yield* OwnedObjects;
    const files = yield* Effect.either(
      Effect.zipRight(
        ensure(secrets, server, objects.kdcSecret),
        ensure(configMaps, server, objects.kdcConfig),
      ),
    );
    if (Either.isLeft(files) && files.left.reason === "NameTaken") return yield* files.left;

    // Pods are made and replaced only once their files are right. Those that run can serve meanwhile.
    const primary = yield* Effect.either(Effect.zipRight(files, ensureSet(server, objects, "primary")));
    const service = yield* Effect.either(ensure(services, server, objects.service, keepAllocated));
    const replica = yield* Effect.either(Effect.zipRight(files, ensureReplicas(server, objects)));
    const steps: ReadonlyArray<Effect.Effect<unknown, ObjectError, Caches | OwnedObjects>> = [
      ensure(services, server, objects.peers, keepAllocated),
      ensure(secrets, server, objects.admin),
      server.spec.replicas > 1
        ? ensure(disruptionBudgets, server, objects.disruptionBudget)
        : deleteOwned(disruptionBudgets, server, objects.disruptionBudget.metadata.name),
      server.spec.external
        ? ensure(services, server, objects.external, keepAllocated)
        : deleteOwned(services, server, objects.external.metadata.name),
      ensureClientConfig(server, objects, hosts, krb5Conf),
      growClaims(server),
      passOnMetadata(server),
    ];
    const sets = Arr.getRights([primary, replica]).filter((set) => set !== undefined);
    return { primary, service, sets, others: [replica, ...(yield* Effect.forEach(steps, Effect.either))] };
  });
