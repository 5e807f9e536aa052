import type { PersistentVolumeClaim, Pod, StatefulSet } from "../../kube/kind.ts";
import { isOutdated, isReady, revisionOf, type ServerPod } from "../../servers/pods/pod.ts";
import type { Target } from "./kadmin/kadmin.ts";
import { KADMIN_CONTAINER, KDC_CONTAINER, REALM_ID_ANNOTATION, type Role } from "./names.ts";

/** One of a KrbServer's KDCs. */
export interface Kdc extends ServerPod {
  readonly role: Role;
  readonly pvc: PersistentVolumeClaim | undefined;
}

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

/**
 * The outdated pods to delete now. One that serves this realm is deleted only while all are ready, and
 * the primary last, so a bad change stops at the first replica.
 */
export const podsToReplace = (
  kdcs: ReadonlyArray<Kdc>,
  realmId: string,
  checked: ReadonlyArray<StatefulSet>,
): ReadonlyArray<Pod> => {
  const outdated = kdcs.filter((kdc) => isOutdated(kdc, checked)).map(({ pod }) => pod!);
  const notServing = outdated.filter((pod) => !isReady(pod) || realmIdOf(pod) !== realmId);
  if (notServing.length > 0) return notServing;
  const settled = kdcs.every(({ set, pod }) => isReady(pod) && revisionOf(set) !== undefined);
  return settled ? outdated.slice(-1) : [];
};
