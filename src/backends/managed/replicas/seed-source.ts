import { compareFreshness, type Freshness } from "../kadmin/update-log.ts";
import type { Kdc } from "../pods.ts";

/** What a replica said of its volume. A damaged one counts as empty. */
export type ReplicaVolume = { readonly member: Kdc; readonly isFull?: boolean } & (
  | { readonly _tag: "Unknown" | "Empty" }
  | { readonly _tag: "Seeded"; readonly realmId: string; readonly freshness: Freshness }
);

export type SeedSource =
  | { readonly _tag: "Replica" | "OtherRealm"; readonly member: Kdc }
  | { readonly _tag: "SecretsOnly" }
  | { readonly _tag: "Undecided"; readonly silent: ReadonlyArray<Kdc> };

/** False for a replica that has never had a volume, as when it cannot be scheduled. */
export const mayHaveData = ({ claim, pod }: Kdc): boolean =>
  claim
    ? claim.status?.phase !== "Pending" || Boolean(claim.spec?.volumeName ?? claim.spec?.dataSourceRef)
    : pod !== undefined && pod.status?.phase !== "Pending";

export const freshestOf = (
  answers: ReadonlyArray<ReplicaVolume>,
  realmId: string,
): Extract<ReplicaVolume, { _tag: "Seeded" }> | undefined =>
  answers
    .filter((answer) => answer._tag === "Seeded")
    .filter((answer) => answer.realmId === realmId)
    .toSorted((a, b) => compareFreshness(b.freshness, a.freshness))[0];

/**
 * What to seed an empty primary from. Every replica will take over the result, so none that may hold the
 * only copy is passed over.
 */
export const chooseSource = (
  answers: ReadonlyArray<ReplicaVolume>,
  realmId: string,
  graceOver: boolean,
): SeedSource => {
  const seeded = answers.filter((answer) => answer._tag === "Seeded");
  const freshest = freshestOf(answers, realmId);
  if (!freshest && seeded[0]) return { _tag: "OtherRealm", member: seeded[0].member };

  const silent = answers
    .filter(({ _tag }) => _tag === "Unknown")
    .map(({ member }) => member)
    .filter((member) => !graceOver || (!freshest && mayHaveData(member)));
  if (silent.length > 0) return { _tag: "Undecided", silent };
  return freshest ? { _tag: "Replica", member: freshest.member } : { _tag: "SecretsOnly" };
};
