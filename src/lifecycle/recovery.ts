import { keyFromPassword } from "../kerberos/keys.ts";
import { blankPrincipal, type KerberosKey } from "../kerberos/principal.ts";
import { type DecisionInput, inNamespace, type SecretCopy } from "./input.ts";
import { knownPassword } from "./passwords.ts";
import { type OwnedPrincipal, versionOf } from "./state.ts";

type Age = Pick<SecretCopy, "keyState" | "version">;

/** One key version is reached as a transit key, then comes to rest, and then has the next version staged. */
const stepOf = ({ keyState: { staged }, version }: Age): number =>
  staged === undefined ? 1 : staged.version > version ? 2 : 0;

/** Positive when `a` is the later: the newer claim, then the higher version, then the later step of a rotation. */
const compare = (a: Age, b: Age): number =>
  a.keyState.claimedAt - b.keyState.claimedAt || a.version - b.version || stepOf(a) - stepOf(b);

/** Whether a key of the copy's keytab is one that the KDC did not have: a staged key, its companions, or a transit key. */
export const isOnlyInKeytab = (
  { keyState: { staged, transit = [] }, version, type }: Pick<SecretCopy, "keyState" | "version" | "type">,
  key: KerberosKey,
): boolean =>
  key.version > version ||
  (key.version === staged?.version && key.type === staged.type && key.type !== type) ||
  transit.some(([version, type]) => key.version === version && key.type === type);

/** A person's Secret has only their first password. */
const keysToRestore = (
  copy: SecretCopy,
  { name, realm: { keys } }: DecisionInput,
): ReadonlyArray<KerberosKey> => {
  const { keyState, type, version } = copy;
  const password = keyState.source === "initial" ? knownPassword(keys, name, keyState) : undefined;
  if (password) return [keyFromPassword({ realm: keys.realm, name, password, type, version })];
  return copy.keys().filter((key) => !isOnlyInKeytab(copy, key));
};

/**
 * As `recover`, for a KDC that takes only passwords and numbers the key versions itself. The copy's password is set
 * again, which gives the same keys. A static one is not in the copy, so its entry sets it.
 */
const recoverPassword = (
  owned: OwnedPrincipal | undefined,
  input: DecisionInput,
): OwnedPrincipal | undefined => {
  const version = owned ? versionOf(owned.principal) : 0;
  // A principal that was made again starts at a low version, so a higher one alone does not show a later key.
  const isLater = ({ namespace, keyState, ...copy }: SecretCopy): boolean => {
    if (!owned) return true;
    const { proof, keyedAt } = owned.state.keyState;
    const isNewerKey = keyState.proof !== proof && keyState.keyedAt >= keyedAt;
    return namespace === owned.state.namespace && copy.version > version && isNewerKey;
  };
  const latest = input.copies
    .filter((copy) => isLater(copy) && input.granted(copy.namespace) !== false)
    .sort((a, b) => a.keyState.keyedAt - b.keyState.keyedAt)
    .at(-1);
  const nonce = latest?.keyState.nonce;
  if (!latest || nonce === undefined) return owned;

  const { namespace, type, service } = latest;
  const moreTypes = latest
    .keys()
    .flatMap((key) => (key.version === latest.version && key.type !== type ? [key.type] : []));
  const { keys, password } = input.keyStrategy.stagedKey(
    { version: version + 1, type, moreTypes, nonce },
    inNamespace(input, namespace),
  );
  // A rotation that was under way is staged again, above the new version.
  const staged = latest.keyState.staged && { ...latest.keyState.staged, version: 0 };
  return {
    principal: {
      ...(owned?.principal ?? { ...blankPrincipal(input.name), service, pac: latest.keyState.pac }),
      keys,
      password,
    },
    state: { ...owned?.state, namespace, keyState: { ...latest.keyState, staged, retiring: undefined } },
  };
};

/**
 * Returns `owned`, unless a Secret has a later copy. That proves that the KDC lost the principal or went back
 * in time, and the copy's keys are then used. A namespace whose grant is withdrawn cannot bring one back.
 */
export const recover = (
  owned: OwnedPrincipal | undefined,
  input: DecisionInput,
): OwnedPrincipal | undefined => {
  if (!input.keyStrategy.setsKeys) return recoverPassword(owned, input);
  const known = owned && { keyState: owned.state.keyState, version: versionOf(owned.principal) };
  const latest = input.copies
    .filter((copy) => (!known || compare(copy, known) > 0) && input.granted(copy.namespace) !== false)
    .sort(compare)
    .at(-1);
  if (latest === undefined) return owned;

  const { namespace, keyState, service } = latest;
  const keys = keysToRestore(latest, input);
  const pac = keyState.pac ?? owned?.principal.pac;
  if (owned?.state.namespace === namespace) {
    return { principal: { ...owned.principal, keys, pac }, state: { ...owned.state, keyState } };
  }
  const base = owned?.principal ?? blankPrincipal(input.name);
  return {
    principal: { ...base, keys, service, pac, enabled: true, selfService: keyState.source === "initial" },
    state: { namespace, keyState },
  };
};
