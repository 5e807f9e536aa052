import { sameKey } from "../../kerberos/keys.ts";
import type { KerberosKey, Principal } from "../../kerberos/principal.ts";
import { type RealmKeys, taggedKeys } from "../../kerberos/realm-keys.ts";
import type { NamespaceInput, RealmSettings } from "../../lifecycle/input.ts";
import { whileStaged } from "../../lifecycle/key-strategy.ts";
import {
  activeKeysOf,
  type OwnedPrincipal,
  type StagedKey,
  taggedNonce,
  tagOfNonce,
  versionOf,
  withKeyState,
} from "../../lifecycle/state.ts";

// A client logs in with its keytab's highest version of the encryption type that the KDC names, and Heimdal looks
// only at the highest version of any type. With the types A and B, a keytab is therefore one of these:
//
//   the KDC has       the keytab has                            when
//   n: A old          n+1: B new, A old;  n: A old              a key of the other type is staged
//   n+1: B transit    n+1: A new, B transit;  n: A old          KeepType returns to A, under the same version
//   n: A old          n+2: A old;  n+1: A new;  n: A old        there is no other type

export const deriveStaged = (
  { nonce, type, version }: StagedKey,
  name: string,
  keys: RealmKeys,
): KerberosKey => (taggedKeys(keys, tagOfNonce(nonce)) ?? keys).key(`staged/${nonce}`, name, type, version);

const hasActive = (principal: Principal, type: number): boolean =>
  activeKeysOf(principal).some((key) => key.type === type);

/** Whether the active key is this rotation's transit key. A change by hand can also reach the staged version. */
const isInTransit = ({ name, keys: [active] }: Principal, staged: StagedKey, keys: RealmKeys): boolean =>
  active !== undefined && sameKey(active, deriveStaged({ ...staged, type: active.type }, name, keys));

/**
 * The next key's type, and the principal as it is while that key is staged. A principal that was made by hand may
 * have several active keys. It loses the one of that type, unless clients have no other to log in with.
 */
const prepare = (principal: Principal, { types, permitted }: RealmSettings) => {
  const type = types.find((other) => other !== principal.keys[0]?.type) ?? types[0];
  const active = activeKeysOf(principal);
  const canSpare =
    active[0]?.type !== type && active.some((key) => key.type !== type && permitted.has(key.type));
  const keys = principal.keys.filter((key) => !(canSpare && key.type === type && active.includes(key)));
  return { type, prepared: { ...principal, keys } };
};

/** Stages a key of the first type under the active version, unless the active key has that type. */
export const stageReturn = (
  owned: OwnedPrincipal,
  { nonce }: StagedKey,
  { realm: { types } }: NamespaceInput,
): OwnedPrincipal => {
  const { principal } = owned;
  const staged = { version: versionOf(principal), type: types[0], nonce };
  return withKeyState(owned, { staged: hasActive(principal, types[0]) ? undefined : staged });
};

export const stage = (owned: OwnedPrincipal, input: NamespaceInput): OwnedPrincipal => {
  const { principal, state } = owned;
  const { staged } = state.keyState;
  const { realm } = input;
  if (staged && isInTransit(principal, staged, realm.keys)) {
    const isUsable = staged.type === realm.types[0] && !hasActive(principal, staged.type);
    return isUsable ? owned : stageReturn(owned, staged, input);
  }

  const version = versionOf(principal) + 1;
  const { type, prepared } = prepare(principal, realm);
  // Keys that were changed by hand can overtake the staged one, and the realm's types can change.
  const isUsable =
    staged !== undefined &&
    staged.version >= version &&
    (hasActive(principal, staged.type)
      ? staged.type === type && hasActive(prepared, type)
      : staged.type === type || realm.permitted.has(staged.type));
  if (isUsable) return owned;
  return withKeyState(
    owned,
    { staged: { version, type, nonce: taggedNonce(realm.keys.tag, input.nonce()), repeatsActive: true } },
    prepared.keys,
  );
};

const stagedKeys = (principal: Principal, staged: StagedKey, keys: RealmKeys): ReadonlyArray<KerberosKey> => {
  const next = deriveStaged(staged, principal.name, keys);
  if (staged.version <= versionOf(principal))
    return isInTransit(principal, staged, keys) && !hasActive(principal, staged.type) ? [next] : [];
  return whileStaged(principal, staged, [next]);
};

/** The highest version comes first, and within a version the newest key, which is the one that gokrb5 prefers. */
export const keytabKeys = (
  { principal, state: { keyState } }: OwnedPrincipal,
  keys: RealmKeys,
): ReadonlyArray<KerberosKey> => {
  const { staged, transit = [] } = keyState;
  return [
    ...(staged ? stagedKeys(principal, staged, keys) : []),
    ...principal.keys,
    ...transit.map(([version, type, nonce]) => deriveStaged({ version, type, nonce }, principal.name, keys)),
  ].sort((a, b) => b.version - a.version);
};
