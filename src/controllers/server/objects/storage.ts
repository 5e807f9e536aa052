import type { PersistentVolumeClaim, StatefulSet } from "../../../kube/kind.ts";
import { bytesOf } from "../../../kube/quantity.ts";
import { INHERITED_ANNOTATION } from "../../../servers/objects/inherited-metadata.ts";

const isSmaller = (pvc: Pick<PersistentVolumeClaim, "spec">, size: string): boolean =>
  Math.ceil(bytesOf(pvc.spec?.resources?.requests?.storage)) < Math.floor(bytesOf(size));

/** Only a bound claim can grow. */
export const mustGrow = (pvc: PersistentVolumeClaim, size: string): boolean =>
  pvc.status?.phase === "Bound" && !pvc.metadata.deletionTimestamp && isSmaller(pvc, size);

const inheritedOf = (set: StatefulSet): string | undefined =>
  set.spec?.volumeClaimTemplates?.[0]?.metadata?.annotations?.[INHERITED_ANNOTATION];

/** Whether the claim template, which is immutable, has too small a size or outdated metadata. */
export const makesOutdatedClaims = (live: StatefulSet, desired: StatefulSet, size: string): boolean =>
  live.spec?.volumeClaimTemplates?.some(
    (pvc) => isSmaller(pvc, size) || inheritedOf(live) !== inheritedOf(desired),
  ) ?? false;
