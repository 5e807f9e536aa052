import { Clock, Effect } from "effect";
import type { PrincipalsStatus } from "../../api/principals.ts";
import { type ServerKey, serverTitle, splitServerKey } from "../../api/servers.ts";
import type { KubeError } from "../../kube/errors.ts";
import { keyOf } from "../../kube/object.ts";
import { type Readiness, readinessConditions } from "../../runtime/conditions.ts";
import { Stall } from "../../runtime/errors.ts";
import type { PassResult } from "../../runtime/pass.ts";
import { writeStatus } from "../../runtime/status.ts";
import { boundServerOf } from "./binding.ts";
import type { CachedPrincipals, ClusterState } from "./cluster-state.ts";
import { handledRequestsOf } from "./spec/requests.ts";

const serverFields = (server: ServerKey): Pick<PrincipalsStatus, "server" | "serverKind"> => {
  const { kind, key } = splitServerKey(server);
  return { server: key, serverKind: kind === "KrbServer" ? undefined : kind };
};

/** The status for a pass that did not get to the entries: what was known stays, and requests stay open. */
export const previousFields = (
  cluster: ClusterState,
  object: CachedPrincipals,
  { state, message }: Readiness,
): Omit<PrincipalsStatus, "conditions" | "observedGeneration"> => {
  const { status, parsed } = object;
  const handled = handledRequestsOf(object, () => cluster.secretsOf(keyOf(object.metadata)));
  return {
    processed: state === "Ready",
    error: state === "Ready" ? "" : message,
    ...(parsed && serverFields(parsed.server)),
    boundServer: boundServerOf(cluster, object),
    clientImage: status?.clientImage,
    totalPrincipalCount:
      status?.totalPrincipalCount ?? new Set(parsed?.spec.list.map(({ name }) => name)).size,
    lastPrincipalCount: status?.lastPrincipalCount ?? 0,
    warnings: status?.warnings,
    rotation: {
      phase: "Idle",
      ...status?.rotation,
      lastHandledRotate: handled.rotate,
      lastHandledRekey: handled.rekey,
    },
  };
};

/** Writes the server into the status, from which the cache takes it, and asks for another pass. */
export const bind = (
  cluster: ClusterState,
  object: CachedPrincipals,
  boundServer: ServerKey,
): Effect.Effect<PassResult, KubeError | Stall> =>
  Effect.gen(function* () {
    const { uid, generation: observedGeneration } = object.metadata;
    const now = yield* Clock.currentTimeMillis;
    const origin = `Its keys are from ${serverTitle(boundServer)}`;
    const readiness: Readiness = { state: "Reconciling", reason: "Binding", message: `${origin}.` };
    const status = object.status ?? {
      ...previousFields(cluster, object, readiness),
      ...serverFields(boundServer),
      observedGeneration,
      conditions: readinessConditions(undefined, readiness, observedGeneration, now),
    };
    yield* writeStatus(cluster.objects, object, { ...status, boundServer });
    const stored = cluster.objects.get(keyOf(object.metadata));
    if (stored?.metadata.uid !== uid || stored?.status?.boundServer) return { wakeAt: now };
    const message = `${origin}, and the installed CRD has no status.boundServer to keep that in. Upgrade the CRDs, or set spec.serverRef.`;
    return yield* new Stall({ reason: "InvalidSpec", message });
  });
