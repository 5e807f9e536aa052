import { Effect, Either } from "effect";
import { decodeKrbServerSpec, KrbServers, type StoredKrbServer } from "../../api/krb-server.ts";
import { FINALIZER, KDC_LABEL, RESTORING_ANNOTATION } from "../../api/names.ts";
import { namesOf } from "../../backends/managed/names.ts";
import type { KubeError } from "../../kube/errors.ts";
import { Kube } from "../../kube/kube.ts";
import { hasFinalizer, isKindTerminating, removeFinalizer } from "../../runtime/finalizer.ts";
import { Caches } from "./caches.ts";
import { deleteOwned } from "./objects/owned-objects.ts";

/** In any doubt the data stays. */
const asksToDelete = ({ metadata, spec }: StoredKrbServer): boolean =>
  metadata.annotations?.[RESTORING_ANNOTATION] === undefined &&
  Either.match(decodeKrbServerSpec(spec), {
    onLeft: () => false,
    onRight: ({ deletionPolicy, suspend }) => deletionPolicy === "Delete" && !suspend,
  });

/** Also removes what would tell a new server of this name that it has lost its realm Secret. */
const deleteRealm = (server: StoredKrbServer) =>
  Effect.gen(function* () {
    const { statefulSets, secrets, claims } = (yield* Caches).owned;
    const { name, namespace } = server.metadata;
    const names = namesOf(name);
    yield* deleteOwned(statefulSets, server, names.primary);
    yield* deleteOwned(statefulSets, server, names.replica);
    yield* deleteOwned(secrets, server, names.kdc);
    // Not from the cache: a StatefulSet may have made one a moment ago.
    const labelSelector = `${KDC_LABEL}=${name}`;
    for (const { metadata } of yield* (yield* Kube).list(claims.kind, { namespace, labelSelector })) {
      yield* claims.delete(metadata, { uid: metadata.uid });
    }
    yield* deleteOwned(secrets, server, names.realm);
  });

/** The garbage collector takes what the server owns. The volumes and the realm Secret have no owner. */
export const finalize = (server: StoredKrbServer): Effect.Effect<void, KubeError, Caches | Kube> =>
  Effect.gen(function* () {
    if (!hasFinalizer(server, FINALIZER)) return;
    if (asksToDelete(server) && !(yield* isKindTerminating(KrbServers))) yield* deleteRealm(server);
    yield* removeFinalizer((yield* Caches).servers, server, FINALIZER);
  });
