import { compareFreshness, type Freshness } from "../kadmin/update-log.ts";
import type { Kdc } from "../pods.ts";

/** What a replica's volume has. A damaged one counts as `Empty`, and one that cannot be read as `Unknown`. */
export type ReplicaVolume = { readonly kdc: Kdc; readonly isFull?: boolean } & (
  | { readonly _tag: "Unknown" | "Empty" }
  | { readonly _tag: "Filled"; readonly realmId: string; readonly freshness: Freshness }
);

export type FillSource =
  | { readonly _tag: "Replica" | "OtherRealm"; readonly kdc: Kdc }
  | { readonly _tag: "SecretsOnly" }
  | { readonly _tag: "Undecided"; readonly unknown: ReadonlyArray<Kdc> };

/** False for a replica that has never had a volume, as when it cannot be scheduled. */
export const mayHaveData = ({ pvc, pod }: Kdc): boolean =>
  pvc
    ? pvc.status?.phase !== "Pending" || Boolean(pvc.spec?.volumeName ?? pvc.spec?.dataSourceRef)
    : pod !== undefined && pod.status?.phase !== "Pending";

export const freshestOf = (
  volumes: ReadonlyArray<ReplicaVolume>,
  realmId: string,
): Extract<ReplicaVolume, { _tag: "Filled" }> | undefined =>
  volumes
    .filter((volume) => volume._tag === "Filled")
    .filter((volume) => volume.realmId === realmId)
    .toSorted((a, b) => compareFreshness(b.freshness, a.freshness))[0];

/**
 * Chooses what to fill an empty primary from. Every replica will copy the result, so the choice stays
 * undecided while one that cannot be read may have the only copy.
 */
export const chooseSource = (
  volumes: ReadonlyArray<ReplicaVolume>,
  realmId: string,
  graceOver: boolean,
): FillSource => {
  const filled = volumes.filter((volume) => volume._tag === "Filled");
  const freshest = freshestOf(volumes, realmId);
  if (!freshest && filled[0]) return { _tag: "OtherRealm", kdc: filled[0].kdc };

  const unknown = volumes
    .filter(({ _tag }) => _tag === "Unknown")
    .map(({ kdc }) => kdc)
    .filter((kdc) => !graceOver || (!freshest && mayHaveData(kdc)));
  if (unknown.length > 0) return { _tag: "Undecided", unknown };
  return freshest ? { _tag: "Replica", kdc: freshest.kdc } : { _tag: "SecretsOnly" };
};
