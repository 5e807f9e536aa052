import type { PersistentVolumeClaim, Pod, StatefulSet } from "../../kube/kind.ts";
import type { Target } from "./kadmin/kadmin.ts";
import { KADMIN_CONTAINER, KDC_CONTAINER, REALM_ID_ANNOTATION, type Role } from "./names.ts";

/** A KDC that the spec asks for, and what there is of it. */
export interface Kdc {
  readonly name: string;
  readonly role: Role;
  readonly set: StatefulSet | undefined;
  /** Only a pod that `set` controls. */
  readonly pod: Pod | undefined;
  readonly claim: PersistentVolumeClaim | undefined;
}

export const controls = (set: StatefulSet | undefined, pod: Pod): boolean =>
  pod.metadata.ownerReferences?.some(({ controller, uid }) => controller && uid === set?.metadata.uid) ??
  false;

export const isReady = (pod: Pod | undefined): boolean =>
  !pod?.metadata.deletionTimestamp &&
  (pod?.status?.conditions?.some(({ type, status }) => type === "Ready" && status === "True") ?? false);

/** Differs each time that a KDC becomes ready. */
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

const isOutdated = (member: Kdc): boolean =>
  member.pod !== undefined &&
  !member.pod.metadata.deletionTimestamp &&
  revisionOf(member.set) !== undefined &&
  !isUpToDate(member);

/**
 * The pods to delete now, for their StatefulSets to make anew. One that serves this realm goes only
 * while all others serve, and the primary goes last, so a bad change stops at the first replica.
 * A StatefulSet that someone has edited since it was `checked` outdates no pod.
 */
export const podsToReplace = (
  members: ReadonlyArray<Kdc>,
  realmId: string,
  checked: ReadonlyArray<StatefulSet>,
): ReadonlyArray<Pod> => {
  const isChecked = ({ set }: Kdc): boolean =>
    checked.some(
      ({ metadata }) =>
        metadata.uid === set?.metadata.uid && metadata.generation === set?.metadata.generation,
    );
  const outdated = members
    .filter(isChecked)
    .filter(isOutdated)
    .map(({ pod }) => pod!);
  const useless = outdated.filter((pod) => !isReady(pod) || realmIdOf(pod) !== realmId);
  if (useless.length > 0) return useless;
  const settled = members.every(({ set, pod }) => isReady(pod) && revisionOf(set) !== undefined);
  return settled ? outdated.slice(-1) : [];
};
