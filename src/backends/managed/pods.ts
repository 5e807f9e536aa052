import type { PersistentVolumeClaim, Pod, StatefulSet } from "../../kube/kind.ts";
import type { Target } from "./kadmin/kadmin.ts";
import { KADMIN_CONTAINER, KDC_CONTAINER, REALM_ID_ANNOTATION, type Role } from "./names.ts";

/** One of a server's KDCs, with those of its objects that exist. */
export interface Kdc {
  readonly name: string;
  readonly role: Role;
  readonly set: StatefulSet | undefined;
  /** Only a pod that `set` controls. */
  readonly pod: Pod | undefined;
  readonly pvc: PersistentVolumeClaim | undefined;
}

export const controls = (set: StatefulSet | undefined, pod: Pod): boolean =>
  pod.metadata.ownerReferences?.some(({ controller, uid }) => controller && uid === set?.metadata.uid) ??
  false;

export const isReady = (pod: Pod | undefined): boolean =>
  !pod?.metadata.deletionTimestamp &&
  (pod?.status?.conditions?.some(({ type, status }) => type === "Ready" && status === "True") ?? false);

/** Identifies one unbroken period of a KDC's readiness. */
export const readyPeriodOf = ({ pod }: Kdc): string =>
  `${pod?.metadata.uid} ${pod?.status?.conditions?.find(({ type }) => type === "Ready")?.lastTransitionTime}`;

export const realmIdOf = (pod: Pod | undefined): string | undefined =>
  pod?.metadata.annotations?.[REALM_ID_ANNOTATION];

/** Where to exec, or undefined while that container is not running. */
export const targetOf = ({ role, pod }: Kdc): Target | undefined => {
  const container = role === "primary" ? KADMIN_CONTAINER : KDC_CONTAINER;
  const running = pod?.status?.containerStatuses?.some(
    ({ name, state }) => name === container && state?.running,
  );
  if (!pod || !running || pod.metadata.deletionTimestamp) return undefined;
  return { namespace: pod.metadata.namespace ?? "", pod: pod.metadata.name, container };
};

/** Undefined while the StatefulSet's status does not yet describe its spec. */
const revisionOf = (set: StatefulSet | undefined): string | undefined =>
  set?.status?.observedGeneration === set?.metadata.generation ? set?.status?.updateRevision : undefined;

export const isUpToDate = ({ set, pod }: Kdc): boolean =>
  pod !== undefined && pod.metadata.labels?.["controller-revision-hash"] === revisionOf(set);

const isOutdated = (kdc: Kdc): boolean =>
  kdc.pod !== undefined &&
  !kdc.pod.metadata.deletionTimestamp &&
  revisionOf(kdc.set) !== undefined &&
  !isUpToDate(kdc);

/**
 * The outdated pods to delete now. One that serves this realm is deleted only while all are ready, and
 * the primary last, so a bad change stops at the first replica. A StatefulSet that was edited since the
 * pass `checked` it is skipped, since that edit may be undone.
 */
export const podsToReplace = (
  kdcs: ReadonlyArray<Kdc>,
  realmId: string,
  checked: ReadonlyArray<StatefulSet>,
): ReadonlyArray<Pod> => {
  const isChecked = ({ set }: Kdc): boolean =>
    checked.some(
      ({ metadata }) =>
        metadata.uid === set?.metadata.uid && metadata.generation === set?.metadata.generation,
    );
  const outdated = kdcs
    .filter(isChecked)
    .filter(isOutdated)
    .map(({ pod }) => pod!);
  const notServing = outdated.filter((pod) => !isReady(pod) || realmIdOf(pod) !== realmId);
  if (notServing.length > 0) return notServing;
  const settled = kdcs.every(({ set, pod }) => isReady(pod) && revisionOf(set) !== undefined);
  return settled ? outdated.slice(-1) : [];
};
