import { Effect } from "effect";
import { ExternalKdcs, type ExternalKdcSpec, type StoredExternalKdc } from "../../api/external-kdc.ts";
import { FINALIZER } from "../../api/names.ts";
import { hasFinalizer, isKindTerminating, removeFinalizer } from "../../runtime/finalizer.ts";
import { Caches, deleteOwned } from "./caches.ts";
import { namesOf } from "./names.ts";

/**
 * Applies the deletion policy to the list and the realm Secret, which the garbage collector leaves. They stay if the
 * spec does not decode, if the server is suspended, or if it goes only because its CRD does. The KDC is not touched.
 */
export const finalize = Effect.fnUntraced(function* (
  server: StoredExternalKdc,
  spec: ExternalKdcSpec | undefined,
) {
  if (!hasFinalizer(server, FINALIZER)) return;
  const { servers, owned } = yield* Caches;
  if (spec?.deletionPolicy === "Delete" && !spec.suspend && !(yield* isKindTerminating(ExternalKdcs))) {
    const names = namesOf(server.metadata.name);
    // A list without its Secret would stall a new server of this name, so the list goes first.
    yield* deleteOwned(owned.configMaps, server, names.list);
    yield* deleteOwned(owned.secrets, server, names.realm);
  }
  yield* removeFinalizer(servers, server, FINALIZER);
});
