import { isKnown } from "../kerberos/keys.ts";
import type { KerberosKey } from "../kerberos/principal.ts";
import type { Claim, KeySpec, NamespaceInput } from "./input.ts";
import type { NewKey } from "./key-strategy.ts";
import { matchesSpec } from "./passwords.ts";
import {
  activeKeysOf,
  hasKnownKey,
  isPerson,
  type KeyState,
  type OwnedPrincipal,
  versionOf,
  withKeyState,
} from "./state.ts";

// Time for a switch to reach the replicas, which issue tickets under the old key until then.
const RETIREMENT_MARGIN = 5_000;
const REMEMBERED_REQUESTS = 4;
// These two keep an entry within what the database takes, however often its keys are changed.
const MAX_REQUESTS = 200;
const MAX_KEYS = 48;
/** How many rotations' old keys a schedule may leave in a keytab at one time. */
export const MAX_RETIRING = 16;

/** Clears the fields that describe a key which is being replaced. */
export const KEY_REPLACED: Partial<KeyState> = {
  nonce: undefined,
  sealed: undefined,
  proof: undefined,
  imported: undefined,
  leaked: undefined,
  passwordChanged: undefined,
};

export const asksForKey = (claim: Claim): boolean => claim.state === "active" && claim.keySpec._tag !== "Any";

/** The oldest claim decides. A random key gets a password if any claim for a random key publishes one. */
export const chosenKeySpec = (claims: ReadonlyArray<Claim>): KeySpec | undefined => {
  const specs = claims.filter(asksForKey).map((claim) => claim.keySpec);
  if (specs[0]?._tag !== "Random") return specs[0];
  return {
    _tag: "Random",
    publishesPassword: specs.some((spec) => spec._tag === "Random" && spec.publishesPassword),
  };
};

/** Makes `key` the active one, in front of the `kept` ones that have not leaked, and ends a staged rotation. */
export const activate = (
  { principal, state }: OwnedPrincipal,
  { keys, password, keyState }: NewKey,
  kept: ReadonlyArray<KerberosKey>,
  now: number,
): OwnedPrincipal =>
  withKeyState(
    { principal: password ? { ...principal, password } : principal, state },
    { ...KEY_REPLACED, staged: undefined, keyedAt: now, ...keyState },
    [
      ...keys,
      ...kept.filter(
        (key) =>
          isKnown(key) && key.version < keys[0]!.version && key.version > (state.keyState.leaked ?? -1),
      ),
    ],
  );

export const withNewKey = (
  owned: OwnedPrincipal,
  keySpec: KeySpec,
  input: NamespaceInput,
  kept: ReadonlyArray<KerberosKey>,
): OwnedPrincipal => {
  // Pods may have a staged key, so its version is never used for another.
  const version = Math.max(versionOf(owned.principal), owned.state.keyState.staged?.version ?? 0) + 1;
  return activate(owned, input.keyStrategy.newKey(keySpec, version, input), kept, input.now);
};

/** Makes a new key if no claim accepts the active one. So a claim with another password cannot break those that work. */
export const applyKeySpec = (owned: OwnedPrincipal, input: NamespaceInput): OwnedPrincipal => {
  const { principal, state } = owned;
  const accepts = (claim: Claim): boolean =>
    claim.state !== "terminating" && matchesSpec(input.realm.keys, owned, claim.keySpec);
  const keySpec =
    hasKnownKey(principal) && input.claims.some(accepts) ? undefined : chosenKeySpec(input.claims);
  if (keySpec === undefined) return owned;
  // Old keys stay for the tickets that were issued under them, but a person's keys never reach a keytab.
  return withNewKey(
    owned,
    keySpec,
    input,
    isPerson(state) || keySpec._tag === "Initial" ? [] : principal.keys,
  );
};

export const isRequested = (
  { handled }: KeyState,
  { claims }: NamespaceInput,
  kind: "rotate" | "rekey" | "reset",
): boolean => claims.some((claim) => claim[kind] !== undefined && !handled?.includes(claim[kind]));

/** On request, drops all older key versions, and replaces the active key unless it comes from a user's password. */
export const rekey = (owned: OwnedPrincipal, input: NamespaceInput): OwnedPrincipal => {
  const { principal, state } = owned;
  const { source } = state.keyState;
  if (!isRequested(state.keyState, input, "rekey") || source === "initial") return owned;
  if (source === "random" || source === "generated") {
    const publishesPassword = input.claims.some(
      ({ keySpec }) => keySpec._tag !== "Static" && keySpec.publishesPassword,
    );
    return withKeyState(withNewKey(owned, { _tag: "Random", publishesPassword }, input, []), {
      rotatedAt: input.now,
    });
  }
  const claim = input.claims.find(
    (one) => asksForKey(one) && matchesSpec(input.realm.keys, owned, one.keySpec),
  );
  if (source === "adopted" && claim) return withNewKey(owned, claim.keySpec, input, []);
  return withKeyState(owned, {}, activeKeysOf(principal));
};

/** Marks the open rotate, rekey and reset requests as carried out. */
export const rememberRequests = (owned: OwnedPrincipal, { claims }: NamespaceInput): OwnedPrincipal => {
  const open = new Set(
    claims.flatMap((claim) => [claim.rotate ?? [], claim.rekey ?? [], claim.reset ?? []].flat()),
  );
  const { handled = [] } = owned.state.keyState;
  if ([...open].every((token) => handled.includes(token))) return owned;
  const earlier = handled.filter((token) => !open.has(token)).slice(-REMEMBERED_REQUESTS);
  return withKeyState(owned, { handled: [...earlier, ...open].slice(-MAX_REQUESTS) });
};

/** When the last ticket under a key that is replaced now has expired. */
export const ticketsEndAt = ({ now, realm }: NamespaceInput): number =>
  now + realm.ticketLifetime + RETIREMENT_MARGIN;

/** Keeps each replaced key until the tickets issued under it have expired, and then drops it. */
export const retireOldKeys = (owned: OwnedPrincipal, input: NamespaceInput): OwnedPrincipal => {
  const { keyState } = owned.state;
  const active = versionOf(owned.principal);
  const deadlines = new Map(keyState.retiring);
  const until = (version: number): number => deadlines.get(version) ?? ticketsEndAt(input);
  const keys = owned.principal.keys
    .filter((key) => key.version === active || until(key.version) > input.now)
    .slice(0, MAX_KEYS);
  const versions = new Set(keys.map((key) => key.version));
  const retiring = [...versions].flatMap((version) =>
    version === active ? [] : [[version, until(version)] as const],
  );
  // A transit key also goes when a rekey drops its version.
  const transit = keyState.transit
    ?.filter(([version, , , end]) => versions.has(version) && end > input.now)
    .slice(0, MAX_RETIRING);
  return withKeyState(owned, { retiring, transit }, keys);
};
