import { type Claim, isMissing, type NamespaceInput } from "./input.ts";
import { matchesSpec } from "./passwords.ts";
import { isDisabled, type OwnedPrincipal, withKeyState } from "./state.ts";

// Bounds the attribute. One name is enough to keep the principal, and others take the place of those that go.
const MAX_RETAINERS = 16;

export const stays = (claim: Claim): boolean => claim.state !== "terminating";

/** Stores which objects claim and retain the principal, since a deleted object can no longer be asked. */
export const noteHolders = (
  owned: OwnedPrincipal,
  { claims, objectState }: NamespaceInput,
): OwnedPrincipal => {
  const { state } = owned;
  const staying = claims.filter(stays).map((claim) => claim.object);
  const holder = staying.find((object) => object === state.holder) ?? staying[0] ?? state.holder;
  const retaining = new Set(claims.filter((claim) => claim.retain).map((claim) => claim.object));
  // An object that is paused or missing has not withdrawn its `Retain`.
  const kept = (state.retainedBy ?? []).filter(
    (object) => retaining.has(object) || !["active", "terminating"].includes(objectState(object)),
  );
  const retainedBy = [...new Set([...kept, ...retaining])].slice(0, MAX_RETAINERS);
  return { ...owned, state: { ...state, holder, retainedBy } };
};

/** Stores when the holder went missing without its finalizer, and forgets that once it is back. */
export const noteOrphaned = (owned: OwnedPrincipal, { objectState, now }: NamespaceInput): OwnedPrincipal => {
  const { holder, retainedBy, orphanedAt } = owned.state;
  const isOrphaned = holder !== undefined && !retainedBy?.length && isMissing(objectState(holder));
  const since = isOrphaned ? (orphanedAt ?? now) : undefined;
  return since === orphanedAt ? owned : { ...owned, state: { ...owned.state, orphanedAt: since } };
};

const asksToDisable = (claim: Claim): boolean => claim.disabled === true && (stays(claim) || claim.retain);

/** Applies or lifts the server's `deny`, and applies an entry's `disabled: true`, which only `enable` lifts. */
export const restrict = (
  owned: OwnedPrincipal,
  denied: boolean,
  { claims }: NamespaceInput,
): OwnedPrincipal => {
  const marked = claims.some(asksToDisable) ? withKeyState(owned, { disabled: true }) : owned;
  const state = { ...marked.state, denied: denied || undefined };
  const enabled = !isDisabled(state) && (owned.principal.enabled || owned.state.denied === true);
  return { principal: { ...owned.principal, enabled }, state };
};

/** True only on evidence that the last object gave it up. There is none for a retained or restored principal. */
export const isReleased = (
  { state }: OwnedPrincipal,
  { claims, copies, objectState }: NamespaceInput,
): boolean => {
  if (claims.some(stays) || state.retainedBy?.length) return false;
  if (copies.some((copy) => isMissing(objectState(copy.owner)))) return false;
  if (claims.length > 0) return true;
  return state.holder !== undefined && ["active", "terminating", "gone"].includes(objectState(state.holder));
};

/** No object or Secret of it is left, as after its namespace was deleted. It is then revoked whatever the grants say. */
export const isAbandoned = (owned: OwnedPrincipal, input: NamespaceInput): boolean => {
  const { holder, revokedAt } = owned.state;
  if (input.claims.length > 0 || input.copies.length > 0) return false;
  if (revokedAt !== undefined) return true;
  return holder !== undefined && input.objectState(holder) === "gone" && isReleased(owned, input);
};

export const revoke = ({ principal, state }: OwnedPrincipal, now: number): OwnedPrincipal => ({
  principal: { ...principal, enabled: false },
  state: { ...state, holder: undefined, orphanedAt: undefined, revokedAt: state.revokedAt ?? now },
});

/** Sets the flags that the claims ask for. That undoes a revocation, and edits by hand that stop it from working. */
export const enable = (owned: OwnedPrincipal, { claims, realm }: NamespaceInput): OwnedPrincipal => {
  const { principal, state } = owned;
  const isPerson = state.keyState.source === "initial";
  const asked = claims.flatMap((claim) =>
    claim.state === "active" && matchesSpec(realm.keys, owned, claim.keySpec) ? (claim.service ?? []) : [],
  );
  // Turning `service` off would break a running service, so every object that shares it must agree.
  const anyPaused = claims.some((claim) => claim.state === "paused");
  const service = asked.includes(true) || (principal.service && (asked.length === 0 || anyPaused));
  const disabled = claims.some(asksToDisable) || (state.keyState.disabled === true && anyPaused);
  return {
    principal: {
      ...principal,
      enabled: !disabled,
      service: service && !isPerson,
      selfService: isPerson,
      passwordExpires: isPerson && principal.passwordExpires,
    },
    state: {
      ...state,
      revokedAt: undefined,
      keyState: { ...state.keyState, disabled: disabled || undefined },
    },
  };
};
