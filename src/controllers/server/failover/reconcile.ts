import { Clock, Effect } from "effect";
import type { FailoverStatus } from "../../../api/failover.ts";
import { type KrbServer, KrbServers } from "../../../api/krb-server.ts";
import { Kadmin } from "../../../backends/managed/kadmin/kadmin.ts";
import { targetOf } from "../../../backends/managed/pods.ts";
import type { StatefulSet } from "../../../kube/kind.ts";
import { keyOf } from "../../../kube/object.ts";
import { Events } from "../../../runtime/events.ts";
import { mergePatch } from "../../../runtime/merge-patch.ts";
import { revisionOf } from "../../../servers/pods/pod.ts";
import { Caches, primaryOf } from "../caches.ts";
import { afterMs, decideFailover, whilePaused } from "./decide.ts";
import { PrimaryMonitor } from "./monitor.ts";

/** It fails if the object has changed since it was read, so nothing is deleted on an outdated decision. */
const store = Effect.fnUntraced(function* (
  { metadata }: KrbServer,
  decide: (status: FailoverStatus | undefined) => FailoverStatus | undefined,
) {
  const { servers } = yield* Caches;
  const latest = servers.get(keyOf(metadata));
  const before = latest?.status?.failover;
  const failover = decide(before);
  const status = mergePatch({ failover: before }, { failover });
  // A status without conditions would mislead whoever waits for the first one.
  if (status && latest?.status?.conditions)
    yield* servers.patchStatus(metadata, {
      metadata: { resourceVersion: latest?.metadata.resourceVersion },
      status,
    });
  return latest?.status?.conditions ? failover : undefined;
});

/** For a server that no longer has `spec.failover`: its primary goes on without being confirmed. */
const endFailover = Effect.fnUntraced(function* (server: KrbServer) {
  const { servers, owned } = yield* Caches;
  yield* (yield* PrimaryMonitor).stop(keyOf(server.metadata));
  const status = servers.get(keyOf(server.metadata))?.status?.failover;
  if (!status) return undefined;
  const primary = primaryOf(owned, server);
  const target = targetOf(primary);
  const release = Effect.flatMap(Kadmin, (kadmin) =>
    Effect.flatMap(kadmin.openReadOnly(target!), (pod) => pod.confirmPrimary(0)),
  );
  const isReleased =
    !target || (yield* Effect.isSuccess(Effect.timeout(Effect.scoped(release), "5 seconds")));
  // Without its volume the old pod is of no use, so a failover that has deleted that is finished.
  const isUnderWay = status.replacing && primary.pvc?.metadata.deletionTimestamp;
  return yield* store(server, () => (isUnderWay ? status : isReleased ? undefined : {}));
});

export const pauseFailover = Effect.fnUntraced(function* (server: KrbServer) {
  const primary = primaryOf((yield* Caches).owned, server);
  yield* store(server, (status) => status && whilePaused(status, primary));
});

/** Decides whether the primary is to be replaced, and stores that in the status, which it returns. */
export const planFailover = Effect.fnUntraced(function* (server: KrbServer) {
  const { failover, replicas } = server.spec;
  if (!failover || replicas < 2) return yield* endFailover(server);
  const after = afterMs(failover);
  const observation = yield* (yield* PrimaryMonitor).watch(server, after);
  const primary = primaryOf((yield* Caches).owned, server);
  const now = yield* Clock.currentTimeMillis;
  const status = yield* store(server, (status = {}) =>
    observation ? decideFailover({ after, status, primary, observation, now }) : status,
  );
  // A failover that an earlier operator began goes on only once this one has looked for itself.
  return observation ? status : { avoidedNode: status?.avoidedNode };
});

/**
 * Deletes the old primary's volume claim and pod. The StatefulSet then makes an empty one, which is seeded like any
 * other. `set` is that StatefulSet, if it now has the desired template.
 */
export const replacePrimary = Effect.fnUntraced(function* (
  server: KrbServer,
  status: FailoverStatus | undefined,
  set: StatefulSet | undefined,
) {
  if (!status?.replacing) return;
  const { owned } = yield* Caches;
  const { podUid, claimUid } = status.replacing;
  const { pod, pvc } = primaryOf(owned, server);
  // An event that repeats is dropped, and one that a kill has lost is sent by the next operator.
  yield* (yield* Events).warning(KrbServers, server, "FailedOver", status.message ?? "");
  // The successor must already be kept off the old node, which Kubernetes may still take to be ready.
  if (revisionOf(set) === undefined) return;

  const hasOldClaim = pvc !== undefined && pvc.metadata.uid === claimUid;
  if (hasOldClaim && !pvc.metadata.deletionTimestamp)
    yield* owned.volumeClaims.delete(pvc.metadata, { uid: claimUid });
  if (pod && (pod.metadata.uid === podUid || (hasOldClaim && pod.spec?.nodeName))) {
    // Only the kubelet can end a graceful deletion. A pod that runs on regardless is stopped by its own fence.sh.
    yield* owned.pods.delete(pod.metadata, { uid: pod.metadata.uid, gracePeriodSeconds: 0 });
    yield* Effect.annotateLogs(Effect.logWarning(status.message), { reason: "FailedOver" });
  }
});
