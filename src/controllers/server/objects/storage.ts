import { INHERITED_ANNOTATION } from "../../../backends/managed/inherited-metadata.ts";
import type { PersistentVolumeClaim, StatefulSet } from "../../../kube/kind.ts";

const POWERS = "KMGTPE";

/** The bytes in a Kubernetes quantity, which the API server may have rewritten in another unit. */
export const bytesOf = (quantity: string | undefined): number => {
  const [, number, unit, binary] = /^([0-9.]+(?:[eE][0-9]+)?)([mkKMGTPE])?(i)?$/.exec(quantity ?? "") ?? [];
  if (unit === "m") return Number(number) / 1000;
  return Number(number) * (binary ? 1024 : 1000) ** (unit ? POWERS.indexOf(unit.toUpperCase()) + 1 : 0);
};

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
