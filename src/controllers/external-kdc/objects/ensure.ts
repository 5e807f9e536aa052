import { Array as Arr, Effect } from "effect";
import type { ExternalKdc } from "../../../api/external-kdc.ts";
import { Wait } from "../../../runtime/errors.ts";
import { keepClaimsAndRestart } from "../../../servers/objects/drift.ts";
import { inherit } from "../../../servers/objects/inherited-metadata.ts";
import { type ObjectError, OwnedObjects } from "../../../servers/objects/owned-objects.ts";
import { withAdmittedDefaults } from "../../../servers/pods/admission.ts";
import { diagnose } from "../../../servers/pods/diagnosis.ts";
import { isOutdated, isReady, isUpToDate, type ServerPod } from "../../../servers/pods/pod.ts";
import { replacePod } from "../../../servers/pods/replace.ts";
import { EXTERNAL_KDC } from "../../../servers/server.ts";
import { Caches, clientPodOf, getOwned } from "../caches.ts";
import { namesOf } from "../names.ts";
import { ClientTemplate } from "./template.ts";

/** The pod is made and replaced only once its krb5.conf is right. */
const ensurePod = Effect.fnUntraced(function* (server: ExternalKdc) {
  const { owned } = yield* Caches;
  const { ensure } = yield* OwnedObjects;
  const { clientConfig, statefulSet } = (yield* ClientTemplate).render(server);
  yield* ensure(owned.configMaps, server, clientConfig);
  const before = clientPodOf(owned, server);
  const desired = yield* withAdmittedDefaults(statefulSet, before.set, [before]);
  const set = yield* ensure(owned.statefulSets, server, desired, keepClaimsAndRestart);
  const client = clientPodOf(owned, server);
  if (isOutdated(client, [set])) yield* replacePod(owned.pods, set, client.pod!);
});

const inheritMetadata = Effect.fnUntraced(function* (server: ExternalKdc) {
  const { secrets, configMaps } = (yield* Caches).owned;
  const names = namesOf(server.metadata.name);
  yield* inherit(EXTERNAL_KDC, server, configMaps, getOwned(configMaps, server, names.list));
  if (server.spec.realmSecretRef) return;
  yield* inherit(EXTERNAL_KDC, server, secrets, getOwned(secrets, server, names.realm));
});

/** Writes the ConfigMap with krb5.conf and the StatefulSet, and returns what failed. */
export const ensureObjects = Effect.fnUntraced(function* (server: ExternalKdc) {
  const pod = yield* Effect.either(ensurePod(server));
  const failures: ReadonlyArray<ObjectError> = Arr.getLefts([
    pod,
    yield* Effect.either(inheritMetadata(server)),
  ]);
  return failures;
});

/** Undefined if the pod is ready and up to date. */
export const podProblem = Effect.fnUntraced(function* (client: ServerPod) {
  if (!isReady(client.pod)) return yield* diagnose(client);
  return isUpToDate(client)
    ? undefined
    : new Wait({ reason: "RollingOut", message: `The pod ${client.name} is being replaced.` });
});
