import { randomBytes } from "node:crypto";
import type { FileSystem } from "@effect/platform/FileSystem";
import { Clock, Effect, type Scope } from "effect";
import { readManifestSpec } from "../../backends/manifests.ts";
import type { KubeError } from "../../kube/errors.ts";
import { Pod } from "../../kube/kind.ts";
import { Kube } from "../../kube/kube.ts";
import { keyOf, type Ref } from "../../kube/object.ts";
import { CommandError } from "../errors.ts";
import { progress } from "../output.ts";
import { startOf } from "./pod-start.ts";

/** As in templates/manifests/check-pod.yaml. */
export const CHECK_CONTAINER = "check";
const NAME = "krb-operator-check";
const NAME_LABEL = "app.kubernetes.io/name";
const START_DEADLINE_MS = 90_000;

/** A command that was killed leaves a pod that has ended. */
const deleteEnded = Effect.fnUntraced(function* (namespace: string) {
  const kube = yield* Kube;
  for (const { metadata, status } of yield* kube.list(Pod, {
    namespace,
    labelSelector: `${NAME_LABEL}=${NAME}`,
  })) {
    if (metadata.name.startsWith(`${NAME}-`) && ["Succeeded", "Failed"].includes(status?.phase ?? ""))
      yield* kube.delete(Pod, metadata, { uid: metadata.uid });
  }
});

/** A LimitRange that refuses the template's resources gives its own to a pod that has none. */
const create = (pod: Pod): Effect.Effect<Pod, KubeError, Kube> =>
  Effect.flatMap(Kube, (kube) => {
    const containers = pod.spec!.containers.map((container) => ({ ...container, resources: {} }));
    return Effect.catchIf(
      kube.create(Pod, pod),
      ({ message }) => /(minimum|maximum) \S+ usage per /.test(message),
      () => kube.create(Pod, { ...pod, spec: { ...pod.spec, containers } }),
    );
  });

const awaitReady = Effect.fnUntraced(function* (ref: Ref) {
  const kube = yield* Kube;
  const began = yield* Clock.currentTimeMillis;
  while (true) {
    const waited = (yield* Clock.currentTimeMillis) - began;
    const start = startOf(yield* kube.get(Pod, ref), waited);
    if (start._tag === "Ready") return;
    if (start._tag === "Failed" || waited > START_DEADLINE_MS)
      return yield* new CommandError(`The pod ${keyOf(ref)} ${start.cause}`);
    yield* Effect.sleep("250 millis");
  }
});

/** Runs a pod for about this many logins until the scope closes, which Ctrl-C does too. */
export const runCheckPod = (
  namespace: string,
  image: string,
  logins: number,
): Effect.Effect<Ref, KubeError | CommandError, Kube | FileSystem | Scope.Scope> =>
  Effect.gen(function* () {
    const kube = yield* Kube;
    const base = yield* Effect.orDie(readManifestSpec<Pod>("check-pod"));
    const ref = { namespace, name: `${NAME}-${randomBytes(4).toString("hex")}` };
    const spec = {
      ...base,
      // This also ends a pod whose container never starts.
      activeDeadlineSeconds: 300 + logins,
      containers: base.containers.map((container) => ({ ...container, image })),
    };
    yield* Effect.catchIf(
      deleteEnded(namespace),
      ({ status }) => status === 403,
      () => Effect.void,
    );
    yield* Effect.acquireRelease(create({ metadata: { ...ref, labels: { [NAME_LABEL]: NAME } }, spec }), () =>
      Effect.catchAll(kube.delete(Pod, ref), ({ message }) =>
        progress(`${message}. The pod ends by itself.`),
      ),
    );
    yield* progress(`You may not use the server's pods, so the pod ${keyOf(ref)} starts.`);
    yield* awaitReady(ref);
    return ref;
  });
