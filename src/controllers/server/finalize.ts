import { Effect } from "effect";
import { KrbServers, type KrbServerSpec, type StoredKrbServer } from "../../api/krb-server.ts";
import { FINALIZER, KDC_LABEL, RESTORING_ANNOTATION } from "../../api/names.ts";
import { namesOf } from "../../backends/managed/names.ts";
import { Kube } from "../../kube/kube.ts";
import { hasFinalizer, isKindTerminating, removeFinalizer } from "../../runtime/finalizer.ts";
import { Caches, deleteOwned } from "./caches.ts";

/** Also deletes all that was made from the realm Secret, which would stall a new server of this name. */
const deleteRealm = Effect.fnUntraced(function* (server: StoredKrbServer) {
  const { statefulSets, secrets, volumeClaims } = (yield* Caches).owned;
  const { name, namespace } = server.metadata;
  const names = namesOf(name);
  yield* deleteOwned(statefulSets, server, names.primary);
  yield* deleteOwned(statefulSets, server, names.replica);
  yield* deleteOwned(secrets, server, names.kdc);
  // The cache may lack a volume claim that a StatefulSet made a moment ago.
  const labelSelector = `${KDC_LABEL}=${name}`;
  for (const { metadata } of yield* (yield* Kube).list(volumeClaims.kind, { namespace, labelSelector })) {
    yield* volumeClaims.delete(metadata, { uid: metadata.uid });
  }
  yield* deleteOwned(secrets, server, names.realmState);
  yield* deleteOwned(secrets, server, names.realm);
});

/**
 * Applies the deletion policy to the volumes and the realm Secret, which the garbage collector leaves. They
 * stay if the spec does not decode, if the server is paused, or if it goes only because its CRD does.
 */
export const finalize = Effect.fnUntraced(function* (
  server: StoredKrbServer,
  spec: KrbServerSpec | undefined,
) {
  if (!hasFinalizer(server, FINALIZER)) return;
  const isPaused = spec?.suspend || server.metadata.annotations?.[RESTORING_ANNOTATION] !== undefined;
  if (spec?.deletionPolicy === "Delete" && !isPaused && !(yield* isKindTerminating(KrbServers))) {
    yield* deleteRealm(server);
  }
  yield* removeFinalizer((yield* Caches).servers, server, FINALIZER);
});
