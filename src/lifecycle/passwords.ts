import { Redacted } from "effect";
import { isAes } from "../kerberos/encryption-types.ts";
import { keyFromPassword, sameKey } from "../kerberos/keys.ts";
import type { KerberosKey } from "../kerberos/principal.ts";
import type { RealmKeys } from "../kerberos/realm-keys.ts";
import type { Password, Wish } from "./input.ts";
import type { KeyState, OwnedPrincipal } from "./state.ts";

export const proofOf = (keys: RealmKeys, name: string, key: KerberosKey, password: Password): string =>
  keys.mac("proof", name, Redacted.value(key.value), Redacted.value(password));

export const comesFrom = (keys: RealmKeys, name: string, key: KerberosKey, password: Password): boolean =>
  isAes(key.type) &&
  sameKey(key, keyFromPassword({ realm: keys.realm, name, password, type: key.type, version: key.version }));

export const generatedPassword = (keys: RealmKeys, name: string, nonce: string): Password =>
  keys.password("principal", name, nonce);

/** The password that the operator made or adopted, if there is one. */
export const knownPassword = (keys: RealmKeys, name: string, life: KeyState): Password | undefined => {
  if (life.nonce !== undefined) return generatedPassword(keys, name, life.nonce);
  return life.sealed === undefined ? undefined : keys.unseal(name, life.sealed);
};

/** Whether the active key is one that the wish accepts. It derives no key, so any number of wishes is cheap. */
export const fits = (
  keys: RealmKeys,
  { principal, state: { life } }: OwnedPrincipal,
  wish: Wish,
): boolean => {
  const { name } = principal;
  const key = principal.keys[0];
  if (wish._tag === "Any") return true;
  if (key === undefined) return false;
  if (wish._tag === "Initial") return life.source === "initial";
  // A person's own key never goes into a keytab.
  if (life.source === "initial" || !isAes(key.type)) return false;

  const proven = (password: Password): boolean => life.proof === proofOf(keys, name, key, password);
  if (wish._tag === "Static") return proven(wish.password) && !(life.source === "adopted" && wish.published);
  if (life.source === "random") return !wish.published;
  const password = knownPassword(keys, name, life);
  return password !== undefined && proven(password);
};
