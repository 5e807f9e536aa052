import { Array as Arr, Effect, Either } from "effect";
import type { KrbServer } from "../../../api/krb-server.ts";
import { type Hosts, namesOf, type Role, volumeClaimName } from "../../../backends/managed/names.ts";
import { Kube } from "../../../kube/kube.ts";
import { keyOf } from "../../../kube/object.ts";
import { Wait } from "../../../runtime/errors.ts";
import { belongsTo, keepAllocated, keepClaimsAndRestart } from "../../../servers/objects/drift.ts";
import { inherit } from "../../../servers/objects/inherited-metadata.ts";
import { nameTaken, type ObjectError, OwnedObjects } from "../../../servers/objects/owned-objects.ts";
import { withAdmittedDefaults } from "../../../servers/pods/admission.ts";
import { KRB_SERVER } from "../../../servers/server.ts";
import { Caches, deleteOwned, getOwned, kdcsOf, primaryOf } from "../caches.ts";
import { clusterKrb5Conf, externalKrb5Conf } from "../render/client-config.ts";
import type { KdcObjects } from "../render/kdc-template.ts";
import { ensureExternalService } from "./external-service.ts";
import { makesOutdatedClaims, mustGrow } from "./storage.ts";

const EXTERNAL_CONF = "krb5-external.conf";

/** A StatefulSet mounts any volume claim that has the right name, even one that is not this server's. */
const checkVolumeOwners = Effect.fnUntraced(function* (server: KrbServer, role: Role) {
  const { owned } = yield* Caches;
  if (server.spec.storage.type === "Ephemeral") return;
  for (const kdc of kdcsOf(owned, server)) {
    if (kdc.role !== role || kdc.pvc) continue;
    const key = keyOf({ namespace: server.metadata.namespace, name: volumeClaimName(role, kdc.name) });
    const pvc = yield* owned.volumeClaims.refresh(key);
    if (pvc && !belongsTo(KRB_SERVER, server.metadata.name, pvc))
      yield* nameTaken(KRB_SERVER, owned.volumeClaims.kind, pvc);
  }
});

const ensureStatefulSet = Effect.fnUntraced(function* (server: KrbServer, objects: KdcObjects, role: Role) {
  const { owned } = yield* Caches;
  const { statefulSets } = owned;
  const live = getOwned(statefulSets, server, objects[role].metadata.name);
  const kdcs = kdcsOf(owned, server).filter((kdc) => kdc.role === role);
  const desired = yield* withAdmittedDefaults(objects[role], live, kdcs);
  if (live?.spec?.replicas !== desired.spec?.replicas) yield* checkVolumeOwners(server, role);
  if (
    live &&
    !live.metadata.deletionTimestamp &&
    makesOutdatedClaims(live, desired, server.spec.storage.size)
  ) {
    // If the new StatefulSet were rejected, the pods would be left without an owner, so it gets a dry run.
    // Admission comes before the name is checked, so a conflict means that it passed.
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

/** The StatefulSet is scaled to zero before it is deleted, since only scaling deletes the replicas' volumes. */
const ensureReplicas = Effect.fnUntraced(function* (server: KrbServer, objects: KdcObjects) {
  const { statefulSets } = (yield* Caches).owned;
  if (server.spec.replicas > 1) return yield* ensureStatefulSet(server, objects, "replica");
  if (!getOwned(statefulSets, server, objects.replica.metadata.name)) return undefined;
  const { metadata, status } = yield* ensureStatefulSet(server, objects, "replica");
  if (status?.observedGeneration === metadata.generation && status?.replicas === 0) {
    yield* deleteOwned(statefulSets, server, metadata.name);
  }
  return undefined;
});

const ensureClientConfig = Effect.fnUntraced(function* (
  server: KrbServer,
  objects: KdcObjects,
  hosts: Hosts,
) {
  const { owned } = yield* Caches;
  const { name } = objects.external.metadata;
  const node = primaryOf(owned, server).pod?.status?.hostIP;
  const service = getOwned(owned.services, server, name);
  const published = getOwned(owned.configMaps, server, namesOf(server.metadata.name).clientConfig)?.data;
  // While the primary's pod is replaced it has no node. The last node's address still reaches the Service.
  const last = service && !node ? published?.[EXTERNAL_CONF] : undefined;
  const external = externalKrb5Conf(server, hosts, service, node) ?? last;
  const data = {
    "krb5.conf": clusterKrb5Conf(server, hosts),
    ...(external && { [EXTERNAL_CONF]: external }),
  };
  yield* (yield* OwnedObjects).ensure(owned.configMaps, server, objects.clientConfig(data));
  if (!service || external) return;
  const message = `The Service ${name} has no outside address yet. Wait for one, or set spec.external.address.`;
  yield* new Wait({ reason: "AddressPending", message });
});

const expandVolumes = Effect.fnUntraced(function* (server: KrbServer) {
  const { owned } = yield* Caches;
  const storage = server.spec.storage.size;
  for (const { pvc } of kdcsOf(owned, server)) {
    if (pvc && mustGrow(pvc, storage)) {
      yield* owned.volumeClaims.patch(pvc.metadata, { spec: { resources: { requests: { storage } } } });
    }
  }
});

/** Volume claims and the realm Secret outlive the server, so they get `inheritedMetadata` by a patch. */
const inheritMetadata = Effect.fnUntraced(function* (server: KrbServer) {
  const { owned } = yield* Caches;
  for (const { pvc } of kdcsOf(owned, server)) yield* inherit(KRB_SERVER, server, owned.volumeClaims, pvc);
  if (server.spec.realmSecretRef) return;
  yield* inherit(
    KRB_SERVER,
    server,
    owned.secrets,
    getOwned(owned.secrets, server, namesOf(server.metadata.name).realm),
  );
});

/**
 * Writes each object even if others fail, and returns each outcome, with the StatefulSets that now match the
 * spec. It fails only when the pods would mount files that are not this server's.
 */
export const ensureObjects = Effect.fnUntraced(function* (
  server: KrbServer,
  objects: KdcObjects,
  hosts: Hosts,
) {
  const { secrets, configMaps, services, disruptionBudgets } = (yield* Caches).owned;
  const { ensure } = yield* OwnedObjects;
  const files = yield* Effect.either(
    Effect.zipRight(
      ensure(secrets, server, objects.kdcSecret),
      ensure(configMaps, server, objects.kdcConfig),
    ),
  );
  if (Either.isLeft(files) && files.left.reason === "NameTaken") return yield* files.left;

  // Pods are created and replaced only once their files are right. Running pods keep serving meanwhile.
  const primary = yield* Effect.either(Effect.zipRight(files, ensureStatefulSet(server, objects, "primary")));
  const service = yield* Effect.either(ensure(services, server, objects.service, keepAllocated));
  const replica = yield* Effect.either(Effect.zipRight(files, ensureReplicas(server, objects)));
  const steps: ReadonlyArray<Effect.Effect<unknown, ObjectError, Caches | OwnedObjects | Kube>> = [
    ensure(services, server, objects.peers, keepAllocated),
    ensure(secrets, server, objects.admin),
    server.spec.replicas > 1
      ? ensure(disruptionBudgets, server, objects.disruptionBudget)
      : deleteOwned(disruptionBudgets, server, objects.disruptionBudget.metadata.name),
    server.spec.replicas > 1
      ? ensure(services, server, objects.kdcs, keepAllocated)
      : deleteOwned(services, server, objects.kdcs.metadata.name),
    ensureExternalService(server, objects.external),
    ensureClientConfig(server, objects, hosts),
    expandVolumes(server),
    inheritMetadata(server),
  ];
  const statefulSets = Arr.getRights([primary, replica]).filter((set) => set !== undefined);
  return {
    primary,
    service,
    statefulSets,
    others: [replica, ...(yield* Effect.forEach(steps, Effect.either))],
  };
});
