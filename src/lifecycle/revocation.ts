import type { Claim, Owned } from "./input.ts";
import { fits } from "./passwords.ts";
import { isDisabled, type OwnedPrincipal, withKeyState } from "./state.ts";

// Bounds the attribute. One name is enough to keep the principal, and the rest move up as names go.
const MAX_RETAINERS = 16;

export const stays = (claim: Claim): boolean => claim.mode !== "leaving";

/** Notes who holds the principal, so that it can be told later who let go of it. */
export const noteHolders = (managed: OwnedPrincipal, at: Owned): OwnedPrincipal => {
  const { state } = managed;
  const staying = at.claims.filter(stays).map((claim) => claim.object);
  const holder =
    state.holder !== undefined && staying.includes(state.holder)
      ? state.holder
      : (staying[0] ?? state.holder);
  const silent = (object: string): boolean => !["active", "leaving"].includes(at.presence(object));
  const retaining = new Set(at.claims.filter((claim) => claim.retain).map((claim) => claim.object));
  const kept = (state.retainedBy ?? []).filter((object) => retaining.has(object) || silent(object));
  const retainedBy = [...new Set([...kept, ...retaining])].slice(0, MAX_RETAINERS);
  return { ...managed, state: { ...state, holder, retainedBy } };
};

/** Notes when the holder went missing without its finalizer, and forgets that once it is back. */
export const noteOrphaned = (managed: OwnedPrincipal, at: Owned): OwnedPrincipal => {
  const { holder, retainedBy, orphanedAt } = managed.state;
  const isMissing =
    holder !== undefined && !retainedBy?.length && ["absent", "vanished"].includes(at.presence(holder));
  const since = isMissing ? (orphanedAt ?? at.now) : undefined;
  return since === orphanedAt ? managed : { ...managed, state: { ...managed.state, orphanedAt: since } };
};

const asksToDisable = (claim: Claim): boolean => claim.disabled === true && (stays(claim) || claim.retain);

/** Follows the server's `deny` both ways, and an entry's `disabled: true`, which only `enable` takes back. */
export const restrict = (managed: OwnedPrincipal, denied: boolean, at: Owned): OwnedPrincipal => {
  const marked = at.claims.some(asksToDisable) ? withKeyState(managed, { disabled: true }) : managed;
  const state = { ...marked.state, denied: denied || undefined };
  const enabled = !isDisabled(state) && (managed.principal.enabled || managed.state.denied === true);
  return { principal: { ...managed.principal, enabled }, state };
};

/** True only on evidence that the last object let go. What was retained or restored has none. */
export const isReleased = ({ state }: OwnedPrincipal, at: Owned): boolean => {
  if (at.claims.some(stays) || state.retainedBy?.length) return false;
  if (at.holdings.some((holding) => ["absent", "vanished"].includes(at.presence(holding.owner))))
    return false;
  if (at.claims.length > 0) return true;
  return state.holder !== undefined && ["active", "leaving", "vanished"].includes(at.presence(state.holder));
};

/** Nothing is left of its objects, so its end does not depend on a grant, as when its namespace is deleted. */
export const isAbandoned = (managed: OwnedPrincipal, at: Owned): boolean => {
  const { holder, disabledAt } = managed.state;
  if (at.claims.length > 0 || at.holdings.length > 0) return false;
  return (
    disabledAt !== undefined ||
    (holder !== undefined && at.presence(holder) === "vanished" && isReleased(managed, at))
  );
};

export const disable = ({ principal, state }: OwnedPrincipal, now: number): OwnedPrincipal => ({
  principal: { ...principal, enabled: false },
  state: { ...state, holder: undefined, orphanedAt: undefined, disabledAt: state.disabledAt ?? now },
});

/** Undoes a revocation, and whatever was done by hand to keep the principal from working. */
export const enable = (managed: OwnedPrincipal, at: Owned): OwnedPrincipal => {
  const { principal, state } = managed;
  const person = state.life.source === "initial";
  const opinions = at.claims.flatMap((claim) =>
    claim.mode === "active" && fits(at.policy.keys, managed, claim.wish) ? (claim.service ?? []) : [],
  );
  // Turning it off would break a running service, so that takes every sharer's word.
  const anyFrozen = at.claims.some((claim) => claim.mode === "frozen");
  const unanimous = opinions.length > 0 && !anyFrozen;
  const service = opinions.includes(true) || (principal.service && !unanimous);
  const disabled = at.claims.some(asksToDisable) || (state.life.disabled === true && anyFrozen);
  return {
    principal: {
      ...principal,
      enabled: !disabled,
      service: service && !person,
      selfService: person,
      passwordExpires: person && principal.passwordExpires,
    },
    state: { ...state, disabledAt: undefined, life: { ...state.life, disabled: disabled || undefined } },
  };
};
