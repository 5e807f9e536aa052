import type { PersistentVolumeClaim, Pod, StatefulSet } from "../../kube/kind.ts";

/** One of a server's pods, with those of its objects that exist. */
export interface ServerPod {
  readonly name: string;
  readonly role: "primary" | "replica" | "client";
  readonly set: StatefulSet | undefined;
  /** Only a pod that `set` controls. */
  readonly pod: Pod | undefined;
  readonly pvc?: PersistentVolumeClaim | undefined;
}

export const controls = (set: StatefulSet | undefined, pod: Pod): boolean =>
  pod.metadata.ownerReferences?.some(({ controller, uid }) => controller && uid === set?.metadata.uid) ??
  false;

export const isReady = (pod: Pod | undefined): boolean =>
  !pod?.metadata.deletionTimestamp &&
  (pod?.status?.conditions?.some(({ type, status }) => type === "Ready" && status === "True") ?? false);

/** Identifies one unbroken period of a pod's readiness. */
export const readyPeriodOf = ({ pod }: ServerPod): string =>
  `${pod?.metadata.uid} ${pod?.status?.conditions?.find(({ type }) => type === "Ready")?.lastTransitionTime}`;

/** Undefined while the StatefulSet's status does not yet describe its spec. */
export const revisionOf = (set: StatefulSet | undefined): string | undefined =>
  set?.status?.observedGeneration === set?.metadata.generation ? set?.status?.updateRevision : undefined;

export const isUpToDate = ({ set, pod }: ServerPod): boolean =>
  pod !== undefined && pod.metadata.labels?.["controller-revision-hash"] === revisionOf(set);

/** False if its StatefulSet was edited since the pass `checked` it, since that edit may be undone. */
export const isOutdated = (serverPod: ServerPod, checked: ReadonlyArray<StatefulSet>): boolean => {
  const { set, pod } = serverPod;
  const isChecked = checked.some(
    ({ metadata }) => metadata.uid === set?.metadata.uid && metadata.generation === set?.metadata.generation,
  );
  const isLive = pod !== undefined && !pod.metadata.deletionTimestamp;
  return isChecked && isLive && revisionOf(set) !== undefined && !isUpToDate(serverPod);
};
