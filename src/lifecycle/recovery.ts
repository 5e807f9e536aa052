import { keyFromPassword, unknownKey } from "../kerberos/keys.ts";
import { blankPrincipal, type KerberosKey, type Principal } from "../kerberos/principal.ts";
import { type DecisionInput, inNamespace, type SecretCopy } from "./input.ts";
import { withFirstPassword } from "./first-passwords.ts";
import { toActiveGeneration } from "./generations.ts";
import { knownPassword } from "./passwords.ts";
import { withAskedSettings } from "./settings.ts";
import { isPerson, type KeyState, type OwnedPrincipal, versionOf } from "./state.ts";

type Age = Pick<SecretCopy, "keyState" | "version">;

/**
 * One key version is reached as a transit key, then comes to rest, and then has the next version staged. A person's
 * first password is at rest until they change it.
 */
const stepOf = ({ keyState: { staged, passwordChanged }, version }: Age): number => {
  if (staged === undefined) return passwordChanged ? 2 : 1;
  return staged.version > version ? 2 : 0;
};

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

/** The principal as the KDC has it, or a blank one, with the settings that the copy records, and the copy's state. */
const baseFor = (owned: OwnedPrincipal | undefined, copy: SecretCopy, { name }: DecisionInput) => {
  const asked = withAskedSettings(
    owned?.principal ?? blankPrincipal(name),
    owned?.state.keyState,
    copy.keyState,
  );
  return { principal: asked.principal, keyState: { ...copy.keyState, ...asked.keyState } };
};

/** A principal that was made again starts at a low key version, so only its times show which state is the later. */
const compareTimes = (a: KeyState, b: KeyState): number => a.claimedAt - b.claimedAt || a.keyedAt - b.keyedAt;

/** The copy's keys under the KDC's next version. A static password is not in the copy, so its entry must set it. */
const passwordToRestore = (copy: SecretCopy, input: DecisionInput): Pick<Principal, "keys" | "password"> => {
  const { current, keyStrategy } = input;
  const {
    type,
    keyState: { nonce },
  } = copy;
  const version = current ? versionOf(current) : 0;
  if (nonce === undefined) return { keys: current ? [unknownKey(version, type)] : [] };
  const moreTypes = copy
    .keys()
    .flatMap((key) => (key.version === copy.version && key.type !== type ? [key.type] : []));
  const { keys, password } = keyStrategy.stagedKey(
    { version: version + 1, type, moreTypes, nonce },
    inNamespace(input, copy.namespace),
  );
  return { keys, password };
};

/** As `recover`, for a KDC that takes only passwords and numbers the key versions itself. */
const recoverPassword = (
  owned: OwnedPrincipal | undefined,
  input: DecisionInput,
): OwnedPrincipal | undefined => {
  const latest = input.copies
    .filter(({ keyState }) => !owned || compareTimes(keyState, owned.state.keyState) > 0)
    .filter(({ namespace }) => input.granted(namespace) !== false)
    .sort((a, b) => compareTimes(a.keyState, b.keyState))
    .at(-1);
  if (!latest) return owned;

  const { namespace, service } = latest;
  // A rotation that was under way is staged again, above the new version.
  const staged = latest.keyState.staged && { ...latest.keyState.staged, version: 0 };
  const recorded = baseFor(owned, latest, input);
  const keyState = { ...recorded.keyState, staged, retiring: undefined };
  const base = { ...recorded.principal, ...passwordToRestore(latest, input) };
  if (owned?.state.keyState.claimedAt === keyState.claimedAt)
    return { principal: base, state: { ...owned.state, keyState } };
  const pac = owned ? owned.principal.pac : keyState.pac;
  return { principal: { ...base, pac, service, enabled: true }, state: { namespace, keyState } };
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

  const { namespace, service } = latest;
  const { principal, keyState } = baseFor(owned, latest, input);
  const base = {
    ...principal,
    keys: keysToRestore(latest, input),
    pac: keyState.pac ?? owned?.principal.pac,
  };
  // The KDC may have the name as a person's, with a lockout and a forced change, where the copy has a workload.
  const ofCopysKind = { ...base, service, selfService: isPerson(latest), passwordExpires: false };
  const recovered =
    owned?.state.namespace === namespace
      ? {
          principal: isPerson(owned.state) === isPerson(latest) ? base : ofCopysKind,
          state: { ...owned.state, keyState },
        }
      : { principal: { ...ofCopysKind, enabled: true }, state: { namespace, keyState } };
  if (!keyState.passwordChanged) return recovered;
  // The person's own password is lost, and the first one may be known to others. The next comes from the active generation.
  const inOwnNamespace = inNamespace(input, namespace);
  return withFirstPassword(toActiveGeneration(recovered, inOwnNamespace), inOwnNamespace);
};
