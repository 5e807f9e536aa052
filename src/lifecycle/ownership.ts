import { sameKey } from "../kerberos/keys.ts";
import { keyChangeTime } from "../kerberos/principal-codec.ts";
import { blankPrincipal, type Principal } from "../kerberos/principal.ts";
import { withImport } from "./imports.ts";
import { type CreatePermit, type DecisionInput, inNamespace, type NamespaceInput } from "./input.ts";
import { applyKeySpec, chosenKeySpec, rememberRequests, withNewKey } from "./keys.ts";
import {
  formerStateOf,
  type KeyState,
  LEAKED_TAG,
  type OwnedPrincipal,
  versionOf,
  withKeyState,
} from "./state.ts";

const claimed = (
  principal: Principal,
  namespace: string,
  now: number,
  { realm }: Pick<DecisionInput, "realm">,
): OwnedPrincipal => ({
  principal,
  state: {
    namespace,
    keyState: { claimedAt: now, source: "random", keyedAt: now, generation: realm.keys.tag },
  },
});

/** A new principal marks pending rotate and rekey requests as done, since its key is already new. */
export const create = (permit: CreatePermit, input: NamespaceInput): OwnedPrincipal => {
  const { principal, state } = claimed(blankPrincipal(input.name), permit.namespace, input.now, input);
  const held = withKeyState({ principal, state: { ...state, holder: permit.object } }, { pac: false });
  const blank = rememberRequests(held, input);
  const created = applyKeySpec(permit.imported ? withImport(blank, permit.imported, input) : blank, input);
  // While a rekey of the realm is under way, it may be an earlier principal that a lost volume took along.
  const mayHaveLeaked =
    created.state.keyState.source === "static" && input.realm.keys.older.some(({ leaked }) => leaked);
  return mayHaveLeaked ? withKeyState(created, { leaked: versionOf(created.principal) }) : created;
};

/**
 * Starts the principal anew with a key that no former owner has, and drops all others. Its claim counts as
 * later than `former` whatever the clock says, so the former owner's Secrets can never bring the old keys back.
 * Undefined while no entry says what kind of key it wants.
 */
const withNewOwner = (
  principal: Principal,
  namespace: string,
  former: KeyState,
  input: NamespaceInput,
): OwnedPrincipal | undefined => {
  const keySpec = chosenKeySpec(input.claims);
  // The former settings are noted, so that they are lifted and not taken for an administrator's.
  const { staged, settings, displaced } = former;
  const owned = claimed(principal, namespace, Math.max(input.now, former.claimedAt + 1), input);
  return (
    keySpec &&
    rememberRequests(
      withNewKey(withKeyState(owned, { staged, settings, displaced, pac: false }), keySpec, input, []),
      input,
    )
  );
};

/** Restores a state attribute that was deleted or garbled, from a Secret that has the principal's active key. */
export const withRecordedState = (
  principal: Principal,
  namespace: string,
  { copies }: DecisionInput,
): OwnedPrincipal | undefined => {
  const [active] = principal.keys;
  const copy = copies.find(
    (one) =>
      one.namespace === namespace &&
      // A person's Secret has no keys to compare, and their keys change with kpasswd.
      (one.keyState.source === "initial" || one.keys().some((key) => active && sameKey(key, active))),
  );
  return copy && !formerStateOf(principal)
    ? { principal, state: { namespace, keyState: copy.keyState } }
    : undefined;
};

/**
 * For a principal that an administrator gave to `namespace`. One that was made by hand keeps its keys, unless
 * they are from before a rekey of the realm.
 */
export const takeOver = (
  principal: Principal,
  namespace: string,
  input: DecisionInput,
): OwnedPrincipal | undefined => {
  // If the state was deleted along with the hand-over, the former owner's Secret still shows that there was one.
  const former = formerStateOf(principal) ?? input.copies.find((copy) => copy.namespace !== namespace);
  const inOwnNamespace = inNamespace(input, namespace);
  if (former) return withNewOwner(principal, namespace, former.keyState, inOwnNamespace);
  const owned = claimed(principal, namespace, input.now, input);
  if (keyChangeTime(principal) > (input.realm.keys.leakedUntil ?? -Infinity)) return owned;
  const source = chosenKeySpec(inOwnNamespace.claims)?._tag === "Static" ? "static" : "random";
  return withKeyState(owned, { generation: LEAKED_TAG, source });
};

/** Whether the namespace was deleted, and another of its name made, since the principal was last served. */
export const isInNewNamespace = (
  { state }: OwnedPrincipal,
  input: Pick<DecisionInput, "namespaceUid">,
): boolean => {
  const uid = input.namespaceUid(state.namespace);
  return uid !== undefined && state.namespaceUid !== undefined && uid !== state.namespaceUid;
};

/**
 * A namespace that was made anew may be another team's, so it gets a revoked principal's old keys only if one
 * of its Secrets already has them. Undefined until an object there has read its Secret, which may be that one.
 */
export const reclaim = (owned: OwnedPrincipal, input: NamespaceInput): OwnedPrincipal | undefined => {
  const { namespace, keyState, revokedAt, holder, retainedBy } = owned.state;
  const namespaceUid = input.namespaceUid(namespace) ?? owned.state.namespaceUid;
  const hasNewOwner =
    revokedAt !== undefined &&
    isInNewNamespace(owned, input) &&
    !input.copies.some((copy) => copy.keyState.claimedAt === keyState.claimedAt);
  if (hasNewOwner && input.createPermit?.namespace !== namespace) return undefined;
  const next = hasNewOwner ? withNewOwner(owned.principal, namespace, keyState, input) : owned;
  return next && { ...next, state: { ...next.state, holder, retainedBy, namespaceUid } };
};
