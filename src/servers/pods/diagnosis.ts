import { Clock, Effect } from "effect";
import { Event, type Pod } from "../../kube/kind.ts";
import { Kube } from "../../kube/kube.ts";
import type { KubeObject } from "../../kube/object.ts";
import { Wait } from "../../runtime/errors.ts";
import type { ServerPod } from "./pod.ts";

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

/** Why a pod is not ready. `warning` is the latest Warning event of its pod, volume claim or StatefulSet. */
export const whyNotReady = ({ name, role, pod, pvc }: ServerPod, warning?: string): Wait => {
  const because = (message: string, reason = "PodNotReady") => new Wait({ reason, message });
  if (!pod && warning) return because(`The pod ${name} cannot be created: ${warning}`);
  if (!pod) return because(`The pod ${name} does not exist yet. If this lasts, describe its StatefulSet.`);
  if (pod.metadata.deletionTimestamp) return because(`The pod ${name} is being replaced.`);

  const unscheduled = pod.status?.conditions?.find(({ reason }) => reason === "Unschedulable");
  if (pvc?.status?.phase === "Pending") {
    const message = `The volume claim ${pvc.metadata.name} is not bound yet. If this lasts, check its StorageClass, and that a node fits the pod.`;
    return because(warning ? `${message} Kubernetes says: ${warning}` : message, "StoragePending");
  }
  if (unscheduled) return because(`The pod ${name} cannot be scheduled: ${unscheduled.message}`);

  const stuck = pod.status?.containerStatuses?.find(
    ({ state }) => state?.waiting?.reason && !STARTING.has(state.waiting.reason),
  );
  const { reason = "", message = reason } = stuck?.state?.waiting ?? {};
  // The kubelet alternates between two reasons for a failed pull. One message keeps the status stable.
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
  const behind = role === "replica" ? ", or is behind the primary" : "";
  return because(`The pod ${name} ${state}${behind}. If this lasts, see its log.`);
};

/** Events are not watched, so they are listed this often. A healthy pod starts before the first list. */
const RECHECK_MS = 5000;
const MAX_WARNING = 600;

/** The object that the pod is waiting for, if its status does not say why. */
const pendingObject = ({ set, pod, pvc }: ServerPod): KubeObject | undefined => {
  if (!pod) return set;
  if (pvc?.status?.phase === "Pending") return pvc;
  return pod.status?.phase === "Pending" ? pod : undefined;
};

const timeOf = ({ series, lastTimestamp, eventTime }: Event): number =>
  Date.parse(series?.lastObservedTime ?? lastTimestamp ?? eventTime ?? "") || 0;

/** The object's latest event, if that is a warning. The operator may lack the permission to list events. */
const latestWarning = ({ metadata: { namespace, uid } }: KubeObject) =>
  Effect.flatMap(Kube, (kube) =>
    kube.list(Event, { namespace, fieldSelector: `involvedObject.uid=${uid}` }),
  ).pipe(
    Effect.map((events) => {
      const isWarning = (event: Event): number => Number(event.type === "Warning");
      const latest = events.toSorted((a, b) => timeOf(a) - timeOf(b) || isWarning(a) - isWarning(b)).at(-1);
      return latest?.type === "Warning" ? latest.message?.slice(0, MAX_WARNING) : undefined;
    }),
    Effect.catchAll(({ message }) => Effect.as(Effect.logDebug(message), undefined)),
  );

/** As `whyNotReady`, but also reads events, since a failed mount or a rejected pod shows nowhere else. */
export const diagnose = Effect.fnUntraced(function* (serverPod: ServerPod) {
  const object = pendingObject(serverPod);
  if (!object) return whyNotReady(serverPod);
  const now = yield* Clock.currentTimeMillis;
  const isLate = now - Date.parse(object.metadata.creationTimestamp!) >= RECHECK_MS;
  const { reason, message } = whyNotReady(serverPod, isLate ? yield* latestWarning(object) : undefined);
  return new Wait({ reason, message, wakeAt: now + RECHECK_MS });
});
