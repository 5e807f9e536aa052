import { isDeepStrictEqual } from "node:util";
import { sameKey } from "../../../kerberos/keys.ts";
import type { Secret } from "../../../kube/kind.ts";
import { isPerson, type KeyState, sameStaged } from "../../../lifecycle/state.ts";
import type { Realm } from "../../../realm/realm.ts";
import { failureOf, type TargetSecret, TYPE_NOT_PERMITTED } from "../admit.ts";
import { base64, fitsInSecret } from "./data.ts";
import {
  type ItemContext,
  itemsOf,
  publishable,
  refreshedItem,
  type SecretItem,
  stagedIn,
  unchangedItem,
} from "./items.ts";
import type { KeytabSecret } from "./keytab-secret.ts";
import type { RecordedPrincipal } from "./record.ts";
import { confKeyOf, renderSecret, type SecretSettings, withItems } from "./render.ts";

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

const hasType = ({ keys }: SecretItem, type: number): boolean => keys.some((key) => key.type === type);

/** gokrb5 can insist on the type that krb5.conf names first, and Alternate leaves keytabs without the realm's first. */
const krb5ConfFor = (items: ReadonlyArray<SecretItem>, realm: Realm): string => {
  const withKeytab = items.filter(({ recorded }) => recorded.keytabs);
  const common = realm.types.find((type) => withKeytab.every((item) => hasType(item, type)));
  return realm.otherKrb5Confs.get(common ?? realm.types[0]) ?? realm.krb5Conf;
};

/** A Secret keeps its own krb5.conf while the realm's would stop one of its keytabs from logging in. */
const keptKrb5Conf = (
  { existing, entries }: TargetSecret,
  { template }: SecretSettings,
): string | undefined => {
  const conf = existing?.secret.data?.[template.krb5ConfKey];
  return conf && entries.some((entry) => failureOf(entry)?.reason === TYPE_NOT_PERMITTED)
    ? Buffer.from(conf, "base64").toString()
    : undefined;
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
  const render = (contents: ReadonlyArray<SecretItem>): Secret => {
    const krb5Conf = keptKrb5Conf(target, settings) ?? krb5ConfFor(contents, context.realm);
    return renderSecret(name, existing, contents, krb5Conf, settings);
  };
  const whole = render(items);
  // The old keys of earlier rotations can fill a Secret. The next one then waits, and all else is still published.
  const desired = fitsInSecret(whole.data!)
    ? whole
    : render(itemsOf(entries, existing, failed, { ...context, stagesNothing: true }));
  return existing && isDeepStrictEqual(compared(existing.secret), compared(desired))
    ? undefined
    : { name, existing, desired };
};

/** Whether a refill from the record would give the present settings, and a person the right first password. */
const restoresAlike = (recorded: KeyState, keyState: KeyState): boolean =>
  recorded.settingsAt === keyState.settingsAt &&
  (!isPerson({ keyState: recorded }) ||
    !isPerson({ keyState }) ||
    (recorded.keyedAt === keyState.keyedAt && recorded.passwordChanged === keyState.passwordChanged));

/**
 * For a Secret whose entries are not being served: the write that gives it the KDC's keys, if one of its keytabs
 * would no longer log in. With `followsRotation` it gets a staged key too, so that the switch can go ahead.
 * Its record follows a rotation of the realm, the settings, and a person's password.
 */
export const keyUpdateFor = (
  existing: KeytabSecret,
  followsRotation: boolean,
  context: ItemContext,
): SecretWrite | undefined => {
  const { realm } = context;
  const verified = existing.verify(realm.keys);
  if (!verified?.unedited) return undefined;
  const isStale = (recorded: RecordedPrincipal): boolean => {
    const owned = recorded.keytabs && publishable(context, recorded.name);
    const active = owned?.principal.keys[0];
    if (!owned || !active) return false;
    if (followsRotation && !sameStaged(owned.state.keyState.staged, stagedIn(recorded))) return true;
    // Services need the key under its own version, and clients take the highest version of its type, which is first.
    const keys = existing.keysOf(recorded).filter(({ type }) => type === active.type);
    const logsIn = keys[0] !== undefined && sameKey({ ...keys[0], version: active.version }, active);
    return !logsIn || !keys.some((key) => sameKey(key, active));
  };
  const isOutdated = (recorded: RecordedPrincipal): boolean => {
    const owned = publishable(context, recorded.name);
    if (!owned) return false;
    const isOld = !verified.intact || recorded.life.generation !== realm.keys.tag;
    return isOld || isStale(recorded) || !restoresAlike(recorded.life, owned.state.keyState);
  };
  const needsSignature = verified.signer.tag !== realm.keys.tag && !realm.revokesOnly;
  if (!needsSignature && !verified.record.principals.some(isOutdated)) return undefined;
  const items = verified.record.principals.flatMap((recorded) =>
    verified.intact && !isOutdated(recorded)
      ? unchangedItem(existing, recorded)
      : (refreshedItem(existing, recorded, context) ?? []),
  );
  const updated = withItems(existing.secret, realm.keys, verified.record, items);
  const isPermitted = ({ recorded, keys }: SecretItem): boolean =>
    !recorded.keytabs ||
    keys.some(({ version, type }) => version === recorded.version && realm.permitted.has(type));
  // The new keys may need another krb5.conf, unless the realm's would lock out one that stays.
  const hasNewKeys = !verified.intact || verified.record.principals.some(isStale);
  const confKey = hasNewKeys && items.every(isPermitted) ? confKeyOf(verified.record) : undefined;
  const conf = confKey ? { [confKey]: base64(krb5ConfFor(items, realm)) } : {};
  return { name: existing.name, existing, desired: { ...updated, data: { ...updated.data, ...conf } } };
};
