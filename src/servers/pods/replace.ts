import { Effect } from "effect";
import type { Pod, StatefulSet } from "../../kube/kind.ts";
import type { Cache } from "../../runtime/cache.ts";
import { Stall } from "../../runtime/errors.ts";
import { tryPod } from "./admission.ts";

/** Deletes an outdated pod, unless the one that its StatefulSet would then make is refused. */
export const replacePod = Effect.fnUntraced(function* (pods: Cache<Pod>, set: StatefulSet, pod: Pod) {
  const { metadata } = pod;
  const admission = yield* tryPod(set, pod);
  if (admission._tag === "Refused") {
    const message = `The pod ${metadata.name} is not replaced, since its successor would be refused. Change spec.pod, or the namespace's rule. A dry run says: ${admission.cause}`;
    return yield* new Stall({ reason: "PodRefused", message });
  }
  yield* pods.delete(metadata, { uid: metadata.uid });
  yield* Effect.logInfo(`Replacing the outdated pod ${metadata.name}`);
});
