import type { KrbServer } from "../../../api/krb-server.ts";
import { isUpToDate, type Kdc } from "../../../backends/managed/pods.ts";
import type { Pod } from "../../../kube/kind.ts";
import { Stall, Wait } from "../../../runtime/errors.ts";

const STARTING = new Set(["ContainerCreating", "PodInitializing"]);

/** A pod that turned unready this long after its containers started had been serving. */
const START_MS = 5000;

const hasStoppedServing = ({ status }: Pod): boolean => {
  const since = Date.parse(
    status?.conditions?.find(({ type }) => type === "Ready")?.lastTransitionTime ?? "",
  );
  const containers = status?.containerStatuses ?? [];
  return (
    containers.length > 0 &&
    containers.every(({ state }) => Date.parse(state?.running?.startedAt ?? "") + START_MS < since)
  );
};

/** Why a KDC does not serve. `warning` is what Kubernetes last said of its pod, claim or StatefulSet. */
export const whyNotReady = ({ name, role, pod, claim }: Kdc, warning?: string): Wait => {
  const because = (message: string, reason = "PodNotReady") => new Wait({ reason, message });
  if (!pod && warning) return because(`The pod ${name} cannot be created: ${warning}`);
  if (!pod) return because(`The pod ${name} does not exist yet. If this lasts, describe its StatefulSet.`);
  if (pod.metadata.deletionTimestamp) return because(`The pod ${name} is being replaced.`);

  const unscheduled = pod.status?.conditions?.find(({ reason }) => reason === "Unschedulable");
  if (claim?.status?.phase === "Pending") {
    const message = `The volume claim ${claim.metadata.name} is not bound yet. If this lasts, check its StorageClass, and that a node fits the pod.`;
    return because(warning ? `${message} Kubernetes says: ${warning}` : message, "StoragePending");
  }
  if (unscheduled) return because(`The pod ${name} cannot be scheduled: ${unscheduled.message}`);

  const stuck = pod.status?.containerStatuses?.find(
    ({ state }) => state?.waiting?.reason && !STARTING.has(state.waiting.reason),
  );
  const { reason = "", message = reason } = stuck?.state?.waiting ?? {};
  // The kubelet alternates between two reasons for this, and the status is not to follow.
  if (stuck && reason.includes("Image")) {
    return because(
      `The pod ${name} cannot pull ${stuck.image}. Check spec.image and spec.pod.imagePullSecrets.`,
    );
  }
  if (stuck && reason === "CrashLoopBackOff") {
    return because(`The container ${stuck.name} of ${name} keeps stopping. See its log.`);
  }
  if (stuck) return because(`The container ${stuck.name} of ${name} cannot start: ${message}`);
  if (warning) return because(`The pod ${name} cannot start: ${warning}`);
  if (pod.status?.phase === "Pending") {
    return because(`The pod ${name} is starting. If this lasts, see: kubectl describe pod ${name}`);
  }
  const state = hasStoppedServing(pod) ? "no longer answers logins" : "is starting";
  const behind = role === "primary" ? "" : ", or is behind the primary";
  return because(`The pod ${name} ${state}${behind}. If this lasts, see its log.`);
};

export const volumeFull = ({ spec }: KrbServer, { name, role }: Kdc): Stall => {
  const effect = role === "primary" ? "takes nothing but revocations" : "cannot follow the primary";
  const remedy =
    spec.storage.type === "Ephemeral"
      ? "Free some disk space on its node."
      : `Raise spec.storage.size above ${spec.storage.size}, or delete folders that were set aside in /var/lib/krb5kdc.`;
  return new Stall({
    reason: "VolumeFull",
    message: `The volume of ${name} is full, so it ${effect}. ${remedy}`,
  });
};

/** For KDCs that are all ready. Undefined when those that exist are just those asked for, and up to date. */
export const rolloutProblem = (kdcs: ReadonlyArray<Kdc>, existing: number): Wait | undefined => {
  const rolling = (message: string) => new Wait({ reason: "RollingOut", message });
  if (!kdcs.every(isUpToDate)) return rolling("The KDCs are being replaced, one at a time.");
  return existing > kdcs.length ? rolling("Replicas are being removed.") : undefined;
};
