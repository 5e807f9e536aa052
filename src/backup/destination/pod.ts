import type { FileSystem } from "@effect/platform/FileSystem";
import { Duration, Effect, type Scope } from "effect";
import type { KrbServer } from "../../api/krb-server.ts";
import type { Target } from "../../backends/managed/kadmin/kadmin.ts";
import { readManifestSpec } from "../../backends/manifests.ts";
import type { KubeError } from "../../kube/errors.ts";
import { type PersistentVolumeClaim, Pod } from "../../kube/kind.ts";
import { Kube } from "../../kube/kube.ts";
import type { KubeObject } from "../../kube/object.ts";
import { isOwnedBy } from "../../runtime/owners.ts";
import { diagnose } from "../../servers/pods/diagnosis.ts";
import { findPrimarySet } from "../deployed.ts";
import { BackupError } from "../errors.ts";
import { poll } from "../lookup.ts";
import { podNameOf, type PodUse, renderPod } from "./pod-template.ts";

const START_DEADLINE = Duration.seconds(90);

/** Deletes the server's pod of that use, without waiting. Gives the pod that has the name, whoever owns it. */
export const deletePod = Effect.fnUntraced(function* (server: KubeObject, use: PodUse) {
  const kube = yield* Kube;
  const { name, namespace } = server.metadata;
  const pod = yield* kube.get(Pod, { namespace, name: podNameOf(name, use) });
  if (pod && isOwnedBy(pod, server) && !pod.metadata.deletionTimestamp) {
    yield* kube.delete(Pod, pod.metadata, { uid: pod.metadata.uid });
  }
  return pod;
});

/** A pod that a killed process left may still be writing, so it is never used again. */
const awaitNoPod = (server: KrbServer, use: PodUse) => {
  const name = podNameOf(server.metadata.name, use);
  const isGone = Effect.flatMap(deletePod(server, use), (pod) =>
    pod && !isOwnedBy(pod, server) && !pod.metadata.deletionTimestamp
      ? new BackupError(`The pod ${name} exists and belongs to something else. Remove it.`)
      : Effect.succeed(pod ? undefined : true),
  );
  return poll(
    isGone,
    START_DEADLINE,
    () => new BackupError(`The earlier pod ${name} does not end. Check its node.`),
  );
};

const awaitRunning = Effect.fnUntraced(function* (created: Pod, pvc: PersistentVolumeClaim | undefined) {
  const kube = yield* Kube;
  const { name } = created.metadata;
  const look = kube.get(Pod, created.metadata);
  const running = Effect.map(look, (pod) => (pod?.status?.phase === "Running" ? true : undefined));
  yield* poll(running, START_DEADLINE, () => new BackupError(`The pod ${name} did not start.`)).pipe(
    Effect.catchTag("BackupError", (late) =>
      Effect.gen(function* () {
        const pod = yield* look;
        if (!pod) return yield* late;
        return yield* new BackupError(
          (yield* diagnose({ name, role: "client", set: undefined, pod, pvc })).message,
        );
      }),
    ),
  );
});

/** Runs a pod with the KDC's image, and with the claim if one is given, until the scope closes. */
export const runPod = (
  server: KrbServer,
  use: PodUse,
  claim?: PersistentVolumeClaim,
): Effect.Effect<Target, BackupError | KubeError, Kube | FileSystem | Scope.Scope> =>
  Effect.gen(function* () {
    const kube = yield* Kube;
    const primary = (yield* findPrimarySet(server.metadata))?.spec?.template.spec;
    const image = primary?.containers[0]?.image ?? server.spec.image;
    if (!image) {
      return yield* new BackupError(
        "A pod must reach the destination, and its image is not known while the server has no StatefulSet. Wait for that, or set spec.image.",
      );
    }
    const base = yield* Effect.orDie(readManifestSpec<Pod>("backup-pod"));
    yield* awaitNoPod(server, use);
    const pod = yield* Effect.acquireRelease(
      kube.create(Pod, renderPod(base, { server, use, image, primary, claimName: claim?.metadata.name })),
      // A pod that stays ends by itself, and the next use deletes it.
      ({ metadata }) => Effect.ignore(kube.delete(Pod, metadata, { uid: metadata.uid })),
    );
    yield* awaitRunning(pod, claim);
    return {
      namespace: pod.metadata.namespace!,
      pod: pod.metadata.name,
      container: base.containers[0]!.name,
    };
  });
