import { Effect } from "effect";
import type { KrbServer } from "../../../api/krb-server.ts";
import { type Kdc, podsToReplace } from "../../../backends/managed/pods.ts";
import type { StatefulSet } from "../../../kube/kind.ts";
import { Wait } from "../../../runtime/errors.ts";
import { isUpToDate } from "../../../servers/pods/pod.ts";
import { replacePod } from "../../../servers/pods/replace.ts";
import { Caches, kdcsOf } from "../caches.ts";

/**
 * The StatefulSets update on delete only, so that the operator can choose the order across both of them, and
 * can keep a pod whose successor would be refused.
 */
export const replaceOutdatedPods = Effect.fnUntraced(function* (
  server: KrbServer,
  realmId: string,
  checked: ReadonlyArray<StatefulSet>,
) {
  const { owned } = yield* Caches;
  const kdcs = kdcsOf(owned, server);
  for (const pod of podsToReplace(kdcs, realmId, checked)) {
    yield* replacePod(owned.pods, kdcs.find((kdc) => kdc.pod === pod)!.set!, pod);
  }
});

/** For KDCs that are all ready. Undefined if they are up to date, and no other pods exist. */
export const rolloutProblem = (kdcs: ReadonlyArray<Kdc>, existingPods: number): Wait | undefined => {
  const rolling = (message: string) => new Wait({ reason: "RollingOut", message });
  if (!kdcs.every(isUpToDate)) return rolling("The KDCs are being replaced, one at a time.");
  return existingPods > kdcs.length ? rolling("Replicas are being removed.") : undefined;
};
