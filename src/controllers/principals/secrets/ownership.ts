import { createHash } from "node:crypto";
import { ADOPT_ANNOTATION, isOfServer, OWNER_LABEL } from "../../../api/names.ts";
import { Principalss } from "../../../api/principals.ts";
import type { RealmKeys } from "../../../kerberos/realm-keys.ts";
import type { OwnerReference } from "../../../kube/object.ts";
import type { Failure } from "../../../lifecycle/failure.ts";
import type { KeytabSecret } from "./keytab-secret.ts";
import { hasNewerRecord } from "./record.ts";

/** The object's name, shortened to fit a label. */
export const ownerLabel = (object: string): string =>
  object.length <= 63
    ? object
    : object.slice(0, 51) + createHash("sha256").update(object).digest("hex").slice(0, 12);

export const isPrincipalsOwner = (owner: OwnerReference): boolean =>
  owner.kind === Principalss.kind && owner.apiVersion === Principalss.apiVersion;

export type Ownership = { readonly _tag: "Owned" | "Adoptable" } | ({ readonly _tag: "Refused" } & Failure);

/** The object that wants to write a Secret, and what it must know of the servers. */
export interface SecretOwner {
  readonly object: string;
  readonly keys: RealmKeys;
  /** Whether a server uses the Secret of this name. */
  readonly isServerSecret: (secret: string) => boolean;
  /** Whether that server is available, and has the realm of this id. */
  readonly isServedBy: (server: string, realmId: string) => boolean;
}

const HAND_OVER = `annotate it with ${ADOPT_ANNOTATION}=true to hand it over`;

const taken = (message: string): Ownership => ({ _tag: "Refused", reason: "SecretNameTaken", message });

/** By the name in the record. If that is damaged, the label or the owner reference counts. */
const belongsTo = ({ statedHeader, header, secret: { metadata } }: KeytabSecret, object: string): boolean =>
  statedHeader
    ? header?.owner === object
    : metadata.labels?.[OWNER_LABEL] === ownerLabel(object) ||
      (metadata.ownerReferences ?? []).some((owner) => isPrincipalsOwner(owner) && owner.name === object);

/** Whether it is from another realm of the same name that nobody serves. It may have the last copy of those keys. */
export const isOfLostRealm = ({ header }: KeytabSecret, { keys, isServedBy }: SecretOwner): boolean =>
  header?.realm === keys.realm && header.realmId !== keys.id && !isServedBy(header.server, header.realmId);

/** Whether the object may write the Secret of this name, which need not exist. */
export const ownershipOf = (
  name: string,
  existing: KeytabSecret | undefined,
  owner: SecretOwner,
): Ownership => {
  if (owner.isServerSecret(name) || (existing && isOfServer(existing.secret.metadata))) {
    return taken(`Secret ${name} belongs to a KrbServer or an ExternalKdc. Choose another name.`);
  }
  if (existing === undefined) return { _tag: "Owned" };
  const { secret, header } = existing;
  if (hasNewerRecord(secret))
    return taken(`Secret ${name} was written by a newer operator. Upgrade this one.`);

  const isOwn = belongsTo(existing, owner.object);
  if (secret.metadata.annotations?.[ADOPT_ANNOTATION] === "true" && !(isOwn && existing.verify(owner.keys))) {
    return (secret.type ?? "Opaque").toLowerCase() === "opaque"
      ? { _tag: "Adoptable" }
      : taken(`Secret ${name} cannot be adopted, since its type is not Opaque. Choose another name.`);
  }
  if (isOfLostRealm(existing, owner)) {
    const message = `Secret ${name} has keys of another realm called ${owner.keys.realm}. Restore that realm's Secret, or delete this one, or ${HAND_OVER}.`;
    return { _tag: "Refused", reason: "RealmMismatch", message };
  }
  if (isOwn) return { _tag: "Owned" };
  const whose = header?.owner ? `belongs to Principals ${header.owner}` : "was not made by this object";
  return taken(`Secret ${name} ${whose}. Choose another name, or ${HAND_OVER}.`);
};
