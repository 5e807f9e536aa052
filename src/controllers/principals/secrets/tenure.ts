import { createHash } from "node:crypto";
import { ADOPT_ANNOTATION, KDC_LABEL, OWNER_LABEL } from "../../../api/names.ts";
import { Principalss } from "../../../api/principals.ts";
import type { RealmKeys } from "../../../kerberos/realm-keys.ts";
import type { Secret } from "../../../kube/kind.ts";
import type { OwnerReference } from "../../../kube/object.ts";
import type { Failure } from "../../../lifecycle/failure.ts";
import { publishedOf } from "./published.ts";
import { hasNewerRecord, recordHeaderOf, statedHeaderOf } from "./record.ts";

/** The object's name, shortened to fit a label. */
export const ownerLabel = (object: string): string =>
  object.length <= 63
    ? object
    : object.slice(0, 51) + createHash("sha256").update(object).digest("hex").slice(0, 12);

export const isPrincipalsOwner = (owner: OwnerReference): boolean =>
  owner.kind === Principalss.kind && owner.apiVersion === Principalss.apiVersion;

export type Tenure = { readonly _tag: "Ours" | "Adoptable" } | ({ readonly _tag: "Refused" } & Failure);

export interface Claimant {
  readonly object: string;
  readonly keys: RealmKeys;
  /** Whether a server uses the Secret of this name. */
  readonly isProtected: (secret: string) => boolean;
  /** Whether another server, which still runs, has this realm. */
  readonly isElsewhere: (server: string, realmId: string) => boolean;
}

const HAND_OVER = `annotate it with ${ADOPT_ANNOTATION}=true to hand it over`;

const taken = (message: string): Tenure => ({ _tag: "Refused", reason: "SecretNameTaken", message });

/** By names alone. The label and the owner reference stand in for a record that was damaged. */
const belongsTo = (secret: Secret, object: string): boolean =>
  statedHeaderOf(secret)
    ? recordHeaderOf(secret)?.owner === object
    : secret.metadata.labels?.[OWNER_LABEL] === ownerLabel(object) ||
      (secret.metadata.ownerReferences ?? []).some(
        (owner) => isPrincipalsOwner(owner) && owner.name === object,
      );

/** Its keys may be the only copy left of a realm that is still to be restored. */
export const isOfTwinRealm = (secret: Secret, { keys, isElsewhere }: Claimant): boolean => {
  const record = recordHeaderOf(secret);
  return (
    record?.realm === keys.realm && record.realmId !== keys.id && !isElsewhere(record.server, record.realmId)
  );
};

/** Whether the object may write the Secret of this name, which need not exist. */
export const tenureOf = (name: string, secret: Secret | undefined, claimant: Claimant): Tenure => {
  if (claimant.isProtected(name) || secret?.metadata.labels?.[KDC_LABEL] !== undefined) {
    return taken(`Secret ${name} belongs to a KrbServer. Choose another name.`);
  }
  if (secret === undefined) return { _tag: "Ours" };
  if (hasNewerRecord(secret))
    return taken(`Secret ${name} was written by a newer operator. Upgrade this one.`);

  const ours = belongsTo(secret, claimant.object);
  const twin = isOfTwinRealm(secret, claimant);
  if (
    secret.metadata.annotations?.[ADOPT_ANNOTATION] === "true" &&
    !(ours && publishedOf(claimant.keys, secret))
  ) {
    return (secret.type ?? "Opaque").toLowerCase() === "opaque"
      ? { _tag: "Adoptable" }
      : taken(`Secret ${name} cannot be adopted, since its type is not Opaque. Choose another name.`);
  }
  if (twin) {
    const message = `Secret ${name} has keys of another realm called ${claimant.keys.realm}. Restore that realm's Secret, or delete this one, or ${HAND_OVER}.`;
    return { _tag: "Refused", reason: "RealmMismatch", message };
  }
  if (ours) return { _tag: "Ours" };
  const owner = recordHeaderOf(secret)?.owner;
  const whose = owner ? `belongs to Principals ${owner}` : "was not made by this object";
  return taken(`Secret ${name} ${whose}. Choose another name, or ${HAND_OVER}.`);
};
