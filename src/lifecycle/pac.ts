import type { NamespaceInput } from "./input.ts";
import { stays } from "./revocation.ts";
import { type OwnedPrincipal, withKeyState } from "./state.ts";

/**
 * Some services refuse a ticket with MIT's minimal PAC, so there is none unless an entry asks. Leaving it out also
 * strips a trusted realm's PAC, so in a realm with trusts a principal that may rely on that keeps what it has.
 */
export const applyPac = (owned: OwnedPrincipal, { claims, realm }: NamespaceInput): OwnedPrincipal => {
  const { principal, state } = owned;
  if (realm.alwaysPac) return withKeyState(owned, { pac: undefined });
  const asked = claims.filter(stays).flatMap((claim) => claim.pac ?? []);
  if (asked.length === 0 && state.keyState.pac === undefined && realm.hasTrusts) return owned;
  // The spec of a paused object may be unreadable, so it is taken to ask for what it had.
  const isHeld = state.keyState.pac === true && claims.some((claim) => claim.state === "paused");
  const pac = asked.includes(true) || isHeld;
  return withKeyState({ principal: { ...principal, pac }, state }, { pac });
};
