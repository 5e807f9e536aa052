import { type RealmKeys, taggedKeys } from "../kerberos/realm-keys.ts";
import type { NamespaceInput } from "./input.ts";
import { isRequested, withNewKey } from "./keys.ts";
import { givesKey, knownPassword, proofOf } from "./passwords.ts";
import { isPerson, type OwnedPrincipal, versionOf, withKeyState } from "./state.ts";

/** True only if it is certain. Each change raises the version, and only a realm's rotation drops the cheap proof. */
export const hasOwnPassword = (
  { principal, state: { keyState } }: OwnedPrincipal,
  keys: RealmKeys,
): boolean => {
  const {
    name,
    keys: [key],
  } = principal;
  const password = key && versionOf(principal) > 1 && knownPassword(keys, name, keyState);
  if (!password) return false;
  return keyState.proof === undefined
    ? !givesKey(keys.realm, name, password, key)
    : keyState.proof !== proofOf(taggedKeys(keys, keyState.generation)!, name, key, password);
};

/** The note reaches the person's Secret, which from then on never brings that first password back. */
export const notePasswordChange = (owned: OwnedPrincipal, input: NamespaceInput): OwnedPrincipal =>
  isPerson(owned.state) && !owned.state.keyState.passwordChanged && hasOwnPassword(owned, input.realm.keys)
    ? withKeyState(owned, { passwordChanged: true })
    : owned;

export const withFirstPassword = (owned: OwnedPrincipal, input: NamespaceInput): OwnedPrincipal =>
  withNewKey(owned, { _tag: "Initial", publishesPassword: true }, input, []);

export const reset = (owned: OwnedPrincipal, input: NamespaceInput): OwnedPrincipal =>
  isPerson(owned.state) && isRequested(owned.state.keyState, input, "reset")
    ? withFirstPassword(owned, input)
    : owned;
