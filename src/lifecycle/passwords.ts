import { Redacted } from "effect";
import { isAes } from "../kerberos/encryption-types.ts";
import { isKnown } from "../kerberos/keys.ts";
import type { KerberosKey } from "../kerberos/principal.ts";
import type { RealmKeys } from "../kerberos/realm-keys.ts";
import type { KeySpec, Password } from "./input.ts";
import type { KeyState, OwnedPrincipal } from "./state.ts";

export const proofOf = (keys: RealmKeys, name: string, key: KerberosKey, password: Password): string =>
  keys.mac("proof", name, Redacted.value(key.value), Redacted.value(password));

/** A nonce that begins with this gives a password with all four classes of characters, as a site's policy may demand. */
export const WITH_ALL_CLASSES = "+";

export const generatedPassword = (keys: RealmKeys, name: string, nonce: string): Password => {
  const password = keys.password("principal", name, nonce);
  return nonce.startsWith(WITH_ALL_CLASSES) ? Redacted.make(`${Redacted.value(password)}-Aa1`) : password;
};

/** The password that the operator generated or adopted, if there is one. */
export const knownPassword = (
  keys: RealmKeys,
  name: string,
  { nonce, sealed }: KeyState,
): Password | undefined => {
  if (nonce !== undefined) return generatedPassword(keys, name, nonce);
  return sealed === undefined ? undefined : keys.unseal(name, sealed);
};

/** Whether the active key is of the kind that `keySpec` asks for. It derives no key, so it is cheap. */
export const matchesSpec = (
  keys: RealmKeys,
  { principal, state }: OwnedPrincipal,
  keySpec: KeySpec,
): boolean => {
  const { name } = principal;
  const { source, proof } = state.keyState;
  const key = principal.keys[0];
  if (keySpec._tag === "Any") return true;
  if (key === undefined) return false;
  if (keySpec._tag === "Initial") return source === "initial";
  // A person's own key never goes into a keytab, and one that cannot be read is of no use there.
  if (source === "initial" || !isAes(key.type) || !isKnown(key)) return false;

  const isProven = (password: Password): boolean => proof === proofOf(keys, name, key, password);
  if (keySpec._tag === "Static")
    return isProven(keySpec.password) && !(source === "adopted" && keySpec.publishesPassword);
  if (source === "random") return !keySpec.publishesPassword;
  const password = knownPassword(keys, name, state.keyState);
  return password !== undefined && isProven(password);
};
