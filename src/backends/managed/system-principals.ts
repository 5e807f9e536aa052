import type { Redacted } from "effect";
import { ENCRYPTION_TYPES, typeNumber } from "../../kerberos/encryption-types.ts";
import { keyFromPassword, sameKey, sameKeys } from "../../kerberos/keys.ts";
import { isEditedByHand } from "../../kerberos/principal-codec.ts";
import { blankPrincipal, type KerberosKey, type Principal } from "../../kerberos/principal.ts";
import { type GenerationKeys, generationsInUse, type RealmKeys } from "../../kerberos/realm-keys.ts";
import type { Change } from "../../lifecycle/change.ts";
import { activeKeysOf, versionOf } from "../../lifecycle/state.ts";
import type { Hosts } from "./names.ts";

/** The string attribute that marks the principals a server makes for itself. */
export const SYSTEM_ATTRIBUTE = "krb-operator/system";

/** An administrator may rekey a `realm` principal. The others' keys have copies elsewhere, and are reset. */
type Mark = "realm" | "fixed" | "trust";

// The order never changes: a KDC reads its own tickets with krbtgt's first key only.
export const ALL_TYPES = ENCRYPTION_TYPES.map(typeNumber);

export const systemPrincipal = (mark: Mark, name: string, keys: ReadonlyArray<KerberosKey>): Principal => ({
  ...blankPrincipal(name),
  keys,
  attributes: { [SYSTEM_ATTRIBUTE]: mark },
});

const derivedKeys = (
  keys: GenerationKeys,
  name: string,
  types: ReadonlyArray<number>,
): ReadonlyArray<KerberosKey> =>
  types.map((type) => ({ ...keys.key("system", name, type, 1), version: keys.versionOf(name) }));

export const ADMIN = "admin/admin";

export const adminPassword = (keys: RealmKeys): Redacted.Redacted<string> => keys.password("admin");

/** It is slow, since the keys come from a password. */
export const adminPrincipal = (keys: RealmKeys): Principal => {
  const admin = { realm: keys.realm, name: ADMIN, password: adminPassword(keys), version: keys.generation };
  const adminKeys = ALL_TYPES.map((type) => keyFromPassword({ ...admin, type }));
  return { ...systemPrincipal("fixed", ADMIN, adminKeys), service: false };
};

export const serviceNames = (realm: string): ReadonlyArray<string> => [
  `krbtgt/${realm}`,
  "kadmin/admin",
  "kadmin/changepw",
];

/** Every realm has these. Its services keep an older generation's keys until the tickets under them have ended. */
export const realmPrincipals = (keys: RealmKeys, admin = adminPrincipal(keys)): ReadonlyArray<Principal> => {
  const generations = generationsInUse(keys).filter((one) => one === keys || one.ticketsEnd !== undefined);
  const service = (name: string): Principal =>
    systemPrincipal(
      "realm",
      name,
      generations.flatMap((one) => derivedKeys(one, name, ALL_TYPES)),
    );
  return [...serviceNames(keys.realm).map(service), admin];
};

// A client logs in with its keytab's highest version of the type that the KDC names. Successive generations differ
// in the type, so a keytab that has both logs in before and after the switch.
const POD_KEY_TYPES = [typeNumber("aes256-cts-hmac-sha384-192"), typeNumber("aes256-cts-hmac-sha1-96")];

/** What the pods on `hosts` log in as: for the readiness probe, and for propagation. */
export const podPrincipals = (keys: GenerationKeys, hosts: ReadonlyArray<string>): ReadonlyArray<Principal> =>
  ["krb-operator/probe", ...hosts.flatMap((host) => [`host/${host}`, `kiprop/${host}`])].map((name) =>
    systemPrincipal("fixed", name, derivedKeys(keys, name, [POD_KEY_TYPES[keys.generation % 2]!])),
  );

/** The hosts that a database has `podPrincipals` for. */
export const podHostsIn = (principals: Iterable<Principal>): ReadonlyArray<string> =>
  [...principals].flatMap(
    (principal) => (markOf(principal) && /^host\/(.+)/.exec(principal.name)?.[1]) || [],
  );

/** Whether the server uses `name`, now or after scaling. */
export const reserves = (hosts: Hosts, name: string): boolean =>
  name.startsWith("host/") && name.endsWith(`.${hosts.peers}`);

export const markOf = (principal: Principal): string | undefined => principal.attributes[SYSTEM_ATTRIBUTE];

/** The keys that tickets may still be under. Those that were made by hand go with the generation before them. */
const unexpired = (before: Principal, desired: Principal): ReadonlyArray<KerberosKey> =>
  before.keys.filter(({ version }) => version >= desired.keys.at(-1)!.version);

/** The desired active keys, in front of the older ones that are still needed. None that was dropped by hand comes back. */
export const keysAfterSwitch = (before: Principal, desired: Principal): ReadonlyArray<KerberosKey> => {
  const isOlder = ({ version }: KerberosKey): boolean => version < versionOf(desired);
  const missed = desired.keys.filter((key) => isOlder(key) && key.version > versionOf(before));
  return [...activeKeysOf(desired), ...missed, ...unexpired(before, desired).filter(isOlder)];
};

const hasExpiry = ({ settings }: Principal): boolean => settings?.expiresAt !== undefined;

const repair = (before: Principal, desired: Principal): ReadonlyArray<Change> => {
  const isRolledByHand = markOf(desired) === "realm" && versionOf(before) > versionOf(desired);
  const keys = isRolledByHand ? unexpired(before, desired) : keysAfterSwitch(before, desired);
  const keepKeys = sameKeys(before, { ...before, keys });
  const pac = desired.pac ?? before.pac;
  if (
    keepKeys &&
    before.pac === pac &&
    before.enabled === desired.enabled &&
    before.service === desired.service &&
    !hasExpiry(before) &&
    !before.passwordExpires
  )
    return [];
  const after = {
    ...before,
    keys: keepKeys ? before.keys : keys,
    enabled: desired.enabled,
    service: desired.service,
    passwordExpires: false,
    settings: { ...before.settings, expiresAt: undefined },
    pac,
  };
  return [{ _tag: "Update", before, after }];
};

export interface SystemPlan {
  readonly changes: ReadonlyArray<Change>;
  /** Desired names that someone else made. They are left as they are. */
  readonly taken: ReadonlyArray<string>;
  /** Desired names with a key that cannot be decrypted. They are left as they are too. */
  readonly unreadable: ReadonlyArray<string>;
}

/** Brings the server's own principals to `desired`. Those named in `keep` stay as they are. */
export const planSystem = (
  existing: ReadonlyMap<string, Principal>,
  desired: ReadonlyArray<Principal>,
  keep: ReadonlyArray<string>,
): SystemPlan => {
  const changes: Array<Change> = [];
  const taken: Array<string> = [];
  const unreadable: Array<string> = [];
  for (const principal of desired) {
    const before = existing.get(principal.name);
    if (!before) changes.push({ _tag: "Create", after: principal });
    else if (!markOf(before)) taken.push(principal.name);
    else if (before.unreadable) unreadable.push(principal.name);
    else changes.push(...repair(before, principal));
  }
  const names = new Set([...keep, ...desired.map(({ name }) => name)]);
  for (const before of existing.values()) {
    if (markOf(before) && !names.has(before.name)) changes.push({ _tag: "Remove", before });
  }
  return { changes, taken, unreadable };
};

const adviceFor = (principal: Principal): string => {
  if (principal.name === ADMIN) {
    return `Its password comes from the realm Secret. To cut its access, add ${ADMIN} to spec.deny.`;
  }
  return markOf(principal) === "trust"
    ? "To end, re-key or change a trust, change spec.trusts or its passwordSecretRef."
    : "The realm cannot work without it. To cut others' access, use spec.deny.";
};

/** If a planned change undoes an administrator's edit, says which edit, and what to do instead. */
export const describeUndoneEdit = (change: Change): string | undefined => {
  if (change._tag === "Remove") return undefined;
  const { after } = change;
  const undone = (what: string): string =>
    `The principal ${after.name} ${what} by hand, which is undone. ${adviceFor(after)}`;
  // Other principals are also created when a trust or a replica is added.
  if (change._tag === "Create")
    return markOf(after) === "realm" || after.name === ADMIN ? undone("was deleted") : undefined;
  const { before } = change;
  const edits = [
    after.keys.every((key) => before.keys.some((one) => sameKey(key, one))) &&
    versionOf(before) === versionOf(after)
      ? []
      : "had its password or keys changed",
    before.enabled && !after.enabled ? "was enabled" : [],
    (!before.enabled && after.enabled) || hasExpiry(before) ? "was disabled or given an expiry date" : [],
    before.passwordExpires ? "had its password expired" : [],
    before.service === after.service ? [] : "had allow_svr changed",
    before.pac === after.pac ? [] : "had no_auth_data_required changed",
  ];
  const what = edits.flat().join(" and ");
  return what && isEditedByHand(before) ? undone(what) : undefined;
};
