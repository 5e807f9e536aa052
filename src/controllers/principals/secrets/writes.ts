import { isDeepStrictEqual } from "node:util";
import { sameKey } from "../../../kerberos/keys.ts";
import type { Secret } from "../../../kube/kind.ts";
import { failureOf, type TargetSecret, TYPE_NOT_PERMITTED } from "../admit.ts";
import { type ItemContext, itemsOf, publishable, refreshedItem, unchangedItem } from "./items.ts";
import type { KeytabSecret } from "./keytab-secret.ts";
import type { RecordedPrincipal } from "./record.ts";
import { renderSecret, type SecretSettings, withItems } from "./render.ts";

export interface SecretWrite {
  readonly name: string;
  readonly existing: KeytabSecret | undefined;
  /** Absent when the Secret is to be deleted. */
  readonly desired: Secret | undefined;
}

const compared = ({ metadata, data }: Secret): ReadonlyArray<unknown> => [
  data,
  metadata.labels,
  metadata.annotations,
  metadata.ownerReferences,
];

/** A Secret keeps its krb5.conf while the new one would stop one of its keytabs from logging in. */
const settingsFor = ({ existing, entries }: TargetSecret, settings: SecretSettings): SecretSettings => {
  const conf = existing?.secret.data?.[settings.template.krb5ConfKey];
  const breaksLogin = entries.some((entry) => failureOf(entry)?.reason === TYPE_NOT_PERMITTED);
  return conf && breaksLogin ? { ...settings, krb5Conf: Buffer.from(conf, "base64").toString() } : settings;
};

/** The write that brings a Secret up to date with its entries, unless it already is or must be left alone. */
export const writeFor = (
  target: TargetSecret,
  failed: ReadonlySet<string>,
  settings: SecretSettings,
  context: ItemContext,
): SecretWrite | undefined => {
  const { name, existing, ownership, entries } = target;
  // Adoption is all or nothing, since the Secret may have the only copy of a failing entry's keys.
  if (ownership === "Refused" || (ownership === "Adoptable" && entries.some(failureOf))) return undefined;
  const items = itemsOf(entries, existing, failed, context);
  if (items.length === 0 && entries.length === 0) return { name, existing, desired: undefined };
  // With nothing to publish, it is rewritten only to drop principals that no entry asks for any more.
  if (items.length === 0 && (existing?.namesIn(settings.keys) ?? []).every((one) => failed.has(one)))
    return undefined;
  const desired = renderSecret(name, existing, items, settingsFor(target, settings));
  return existing && isDeepStrictEqual(compared(existing.secret), compared(desired))
    ? undefined
    : { name, existing, desired };
};

/**
 * For a Secret whose entries are not being served: the write that gives it the KDC's keys, if one of its keytabs
 * would no longer log in. With `followsRotation` it gets a staged key too, so that the switch can go ahead.
 */
export const keyUpdateFor = (
  existing: KeytabSecret,
  followsRotation: boolean,
  context: ItemContext,
): SecretWrite | undefined => {
  const verified = existing.verify(context.realm.keys);
  const isStale = (recorded: RecordedPrincipal): boolean => {
    const owned = recorded.keytabs && publishable(context, recorded.name);
    const active = owned?.principal.keys[0];
    if (!owned || !active) return false;
    if (followsRotation && owned.state.keyState.staged?.nonce !== recorded.life.staged?.nonce) return true;
    return !existing.keysOf(recorded).some((key) => sameKey(key, active));
  };
  if (!verified?.intact || !verified.record.principals.some(isStale)) return undefined;
  const items = verified.record.principals.map(
    (recorded) =>
      (isStale(recorded) ? refreshedItem(existing, recorded, context) : undefined) ??
      unchangedItem(existing, recorded),
  );
  return {
    name: existing.name,
    existing,
    desired: withItems(existing.secret, context.realm.keys, verified.record, items),
  };
};
