import { keyFromPassword } from "../kerberos/keys.ts";
import { blankPrincipal, type KerberosKey } from "../kerberos/principal.ts";
import type { DecisionInput, SecretCopy } from "./input.ts";
import { knownPassword } from "./passwords.ts";
import { type OwnedPrincipal, versionOf } from "./state.ts";

type Age = Pick<SecretCopy, "keyState" | "version">;

/** Positive when `a` is the later: the newer claim, then the higher version, then the one with a staged key. */
const compare = (a: Age, b: Age): number =>
  a.keyState.claimedAt - b.keyState.claimedAt ||
  a.version - b.version ||
  Number(a.keyState.staged !== undefined) - Number(b.keyState.staged !== undefined);

/** A person's Secret has only their first password. A staged key is left out, since the KDC never had it. */
const keysToRestore = (
  copy: SecretCopy,
  { name, realm: { keys } }: DecisionInput,
): ReadonlyArray<KerberosKey> => {
  const { keyState, type, version } = copy;
  const password = keyState.source === "initial" ? knownPassword(keys, name, keyState) : undefined;
  if (password) return [keyFromPassword({ realm: keys.realm, name, password, type, version })];
  return copy.keys().filter((key) => key.version <= version);
};

/**
 * Returns `owned`, unless a Secret has a later copy. That proves that the KDC lost the principal or went back
 * in time, and the copy's keys are then used. A namespace whose grant is withdrawn cannot bring one back.
 */
export const recover = (
  owned: OwnedPrincipal | undefined,
  input: DecisionInput,
): OwnedPrincipal | undefined => {
  const known = owned && { keyState: owned.state.keyState, version: versionOf(owned.principal) };
  const latest = input.copies
    .filter((copy) => (!known || compare(copy, known) > 0) && input.granted(copy.namespace) !== false)
    .sort(compare)
    .at(-1);
  if (latest === undefined || !input.keyStrategy.setsKeys) return owned;

  const { namespace, keyState, service } = latest;
  const keys = keysToRestore(latest, input);
  if (owned?.state.namespace === namespace) {
    return { principal: { ...owned.principal, keys }, state: { ...owned.state, keyState } };
  }
  const base = owned?.principal ?? blankPrincipal(input.name);
  return {
    principal: { ...base, keys, service, enabled: true, selfService: keyState.source === "initial" },
    state: { namespace, keyState },
  };
};
