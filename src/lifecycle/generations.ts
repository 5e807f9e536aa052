import { type RealmKeys, taggedKeys } from "../kerberos/realm-keys.ts";
import { withFirstPassword } from "./first-passwords.ts";
import type { NamespaceInput, Password, RealmSettings } from "./input.ts";
import { KEY_REPLACED, withNewKey } from "./keys.ts";
import { carriedLeakedPassword } from "./leaked-passwords.ts";
import { givesKey, knownPassword, matchesSpec, proofOf } from "./passwords.ts";
import {
  activeKeysOf,
  type KeyState,
  type OwnedPrincipal,
  taggedNonce,
  tagOfNonce,
  tagsIn,
  versionOf,
  withKeyState,
} from "./state.ts";

/** Someone who had the leaked keys may have used up the 16 bits of a version, so one this high starts again. */
export const USED_UP_VERSION = 60_000;

/** Whether the next decision brings the principal to the realm's active generation, or drops a key that is lost. */
export const isOfOlderGeneration = (
  { principal, state: { keyState } }: OwnedPrincipal,
  { keys, revokesOnly }: RealmSettings,
): boolean =>
  !principal.unreadable &&
  !revokesOnly &&
  (keyState.generation !== keys.tag || tagsIn(keyState).some((tag) => !taggedKeys(keys, tag)));

/** A tag that the realm does not know counts too, so a forged state cannot escape a rekey. */
export const hasLeaked = ({ generation }: KeyState, keys: RealmKeys): boolean =>
  taggedKeys(keys, generation)?.leaked ?? keys.leakedUntil !== undefined;

/** The static password of an entry, if the active key is the one for it. */
const staticPasswordOf = (owned: OwnedPrincipal, { claims, realm }: NamespaceInput): Password | undefined =>
  claims.flatMap(({ keySpec }) =>
    keySpec._tag === "Static" && matchesSpec(realm.keys, owned, keySpec) ? keySpec.password : [],
  )[0];

/** Proves a static password again, whose entry was not being served when the realm rotated. */
export const withProof = (owned: OwnedPrincipal, input: NamespaceInput): OwnedPrincipal => {
  const password = owned.state.keyState.proof === undefined && staticPasswordOf(owned, input);
  if (!password) return owned;
  return withKeyState(owned, {
    proof: proofOf(input.realm.keys, input.name, owned.principal.keys[0]!, password),
  });
};

/** Keeps every key and password. One that the older seed gave is stored encrypted from now on. */
const carriedOver = (owned: OwnedPrincipal, input: NamespaceInput): OwnedPrincipal => {
  const {
    name,
    realm: { keys },
  } = input;
  const { keyState } = owned.state;
  const { staged } = keyState;
  const password = knownPassword(keys, name, keyState);
  const isProven = password && matchesSpec(keys, owned, { _tag: "Random", publishesPassword: true });
  const proven = isProven ? password : staticPasswordOf(owned, input);
  const isDerivable = (nonce: string): boolean => taggedKeys(keys, tagOfNonce(nonce)) !== undefined;
  // An adopted key without a proof accepts any password, so one that an entry has already changed must stay wrong.
  const isChanged =
    !proven && keyState.source === "adopted" && input.claims.some(({ keySpec }) => keySpec._tag === "Static");
  return withKeyState(owned, {
    generation: keys.tag,
    leakedPassword: carriedLeakedPassword(keyState, input),
    nonce: undefined,
    sealed: password && keys.seal(name, password),
    proof: proven
      ? proofOf(keys, name, owned.principal.keys[0]!, proven)
      : isChanged
        ? keyState.proof
        : undefined,
    // A staged key that can no longer be derived gives way to another, which the Secrets have yet to get.
    staged:
      staged && !isDerivable(staged.nonce)
        ? { ...staged, nonce: taggedNonce(keys.tag, input.nonce()) }
        : staged,
    transit: keyState.transit?.filter(([, , nonce]) => isDerivable(nonce)),
  });
};

/**
 * A person gets a new first password, since a refill would bring the leaked one back. It becomes their key only
 * if the old one still was.
 */
const withNewFirstPassword = (
  owned: OwnedPrincipal,
  first: Password | undefined,
  input: NamespaceInput,
): OwnedPrincipal => {
  const active = activeKeysOf(owned.principal);
  const isInUse = first && active.some((key) => givesKey(input.realm.keys.realm, input.name, first, key));
  const renewed = withFirstPassword(owned, input);
  const keys = isInUse ? renewed.principal.keys : active;
  return withKeyState(
    renewed,
    { leaked: keys[0]?.version, passwordChanged: isInUse ? undefined : true },
    keys,
  );
};

/** Replaces the key if the operator made it, and otherwise marks it. Every older and staged key is dropped. */
const afterLeak = (owned: OwnedPrincipal, input: NamespaceInput): OwnedPrincipal => {
  const { keyState } = owned.state;
  const { source, staged } = keyState;
  const isUsedUp = Math.max(versionOf(owned.principal), staged?.version ?? 0) >= USED_UP_VERSION;
  const active = activeKeysOf(owned.principal).map((key) => (isUsedUp ? { ...key, version: 1 } : key));
  const dropped = {
    ...KEY_REPLACED,
    retiring: undefined,
    transit: undefined,
    staged: undefined,
    leakedPassword: undefined,
  };
  const cleared = withKeyState(owned, { ...dropped, generation: input.realm.keys.tag }, active);
  if (source === "static" || source === "adopted")
    return withKeyState(cleared, { leaked: versionOf(cleared.principal) }, active.slice(0, 1));
  if (source === "initial")
    return withNewFirstPassword(cleared, knownPassword(input.realm.keys, input.name, keyState), input);

  const keySpec = { _tag: "Random", publishesPassword: source === "generated" } as const;
  // The new key's version is to be above the staged one's, which pods may have.
  const renewed = withNewKey(isUsedUp ? cleared : withKeyState(cleared, { staged }), keySpec, input, []);
  return withKeyState(renewed, { rotatedAt: input.now });
};

/**
 * Makes the state independent of the older generations of the realm Secret, but for a staged key. It applies to
 * every principal, served or not, and changes keys only after a rekey of the realm.
 */
export const toActiveGeneration = (owned: OwnedPrincipal, input: NamespaceInput): OwnedPrincipal => {
  if (!isOfOlderGeneration(owned, input.realm)) return owned;
  return hasLeaked(owned.state.keyState, input.realm.keys)
    ? afterLeak(owned, input)
    : carriedOver(owned, input);
};
