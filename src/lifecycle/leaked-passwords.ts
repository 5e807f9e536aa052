import { Redacted } from "effect";
import { type GenerationKeys, taggedKeys } from "../kerberos/realm-keys.ts";
import type { NamespaceInput } from "./input.ts";
import { applyKeySpec, chosenKeySpec } from "./keys.ts";
import { type KeyState, type OwnedPrincipal, versionOf, withKeyState } from "./state.ts";

// A static password gives the same key under any version. So after a rekey of the realm a new key is not enough to
// end the leak: the password must be another.

const hashOfStatic = (keys: GenerationKeys, { name, claims }: NamespaceInput): string | undefined => {
  const keySpec = chosenKeySpec(claims);
  return keySpec?._tag === "Static"
    ? keys.mac("leaked-password", name, Redacted.value(keySpec.password))
    : undefined;
};

/** `applyKeySpec`, after which a key from the leaked password is still marked as leaked. */
export const applyKeySpecAfterLeak = (owned: OwnedPrincipal, input: NamespaceInput): OwnedPrincipal => {
  const { leaked, leakedPassword: noted, source } = owned.state.keyState;
  const next = applyKeySpec(owned, input);
  if (noted === undefined && (leaked === undefined || source !== "static")) return next;
  const present = hashOfStatic(input.realm.keys, input);
  // The first password that an entry gives after the rekey is taken to be the one that it had before.
  const leakedPassword = noted ?? present;
  const isAgain = next !== owned && present !== undefined && present === leakedPassword;
  return withKeyState(next, { leakedPassword, ...(isAgain && { leaked: versionOf(next.principal) }) });
};

/** The hash under the active generation. It is dropped if no entry gives that password now. */
export const carriedLeakedPassword = (
  { generation, leakedPassword }: KeyState,
  input: NamespaceInput,
): string | undefined => {
  const older = leakedPassword === undefined ? undefined : taggedKeys(input.realm.keys, generation);
  return older && hashOfStatic(older, input) === leakedPassword
    ? hashOfStatic(input.realm.keys, input)
    : undefined;
};
