import { Redacted } from "effect";
import { isAes } from "../kerberos/encryption-types.ts";
import { isKnown, keyFromPassword, sameKey } from "../kerberos/keys.ts";
import type { KerberosKey } from "../kerberos/principal.ts";
import { type GenerationKeys, type RealmKeys, taggedKeys } from "../kerberos/realm-keys.ts";
import type { KeySpec, Password } from "./input.ts";
import type { KeyState, OwnedPrincipal } from "./state.ts";

export const proofOf = (keys: GenerationKeys, name: string, key: KerberosKey, password: Password): string =>
  keys.mac("proof", name, Redacted.value(key.value), Redacted.value(password));

/** A nonce that begins with this gives a password with all four classes of characters, as a site's policy may demand. */
export const WITH_ALL_CLASSES = "+";

export const generatedPassword = (keys: GenerationKeys, name: string, nonce: string): Password => {
  const password = keys.password("principal", name, nonce);
  return nonce.startsWith(WITH_ALL_CLASSES) ? Redacted.make(`${Redacted.value(password)}-Aa1`) : password;
};

/** The password that the operator generated or adopted, if there is one. */
export const knownPassword = (
  realmKeys: RealmKeys,
  name: string,
  { generation, nonce, sealed }: KeyState,
): Password | undefined => {
  const keys = taggedKeys(realmKeys, generation);
  if (keys && nonce !== undefined) return generatedPassword(keys, name, nonce);
  return sealed === undefined ? undefined : keys?.unseal(name, sealed);
};

/** Whether the password gives this key. It is slow, since it derives one. */
export const givesKey = (realm: string, name: string, password: Password, key: KerberosKey): boolean =>
  isAes(key.type) && sameKey(key, keyFromPassword({ ...key, realm, name, password }));

/**
 * Whether the active key is of the kind that `keySpec` asks for. It is cheap, unless a rotation of the realm has
 * dropped the proof of a static password and no entry has given that since.
 */
export const matchesSpec = (
  keys: RealmKeys,
  { principal, state }: OwnedPrincipal,
  keySpec: KeySpec,
): boolean => {
  const { name } = principal;
  const { source, proof, generation, leaked } = state.keyState;
  const key = principal.keys[0];
  if (keySpec._tag === "Any") return true;
  if (key === undefined) return false;
  if (keySpec._tag === "Initial") return source === "initial";
  // A person's own key never goes into a keytab, and one that cannot be read is of no use there.
  if (source === "initial" || !isAes(key.type) || !isKnown(key)) return false;

  const prover = taggedKeys(keys, generation);
  const isProven = (password: Password): boolean =>
    prover !== undefined && proof === proofOf(prover, name, key, password);
  if (keySpec._tag === "Static") {
    if (source === "adopted")
      return !keySpec.publishesPassword && !leaked && (proof === undefined || isProven(keySpec.password));
    return source === "static" && proof === undefined
      ? givesKey(keys.realm, name, keySpec.password, key)
      : isProven(keySpec.password);
  }
  if (source === "random") return !keySpec.publishesPassword;
  const password = knownPassword(keys, name, state.keyState);
  return password !== undefined && isProven(password);
};
