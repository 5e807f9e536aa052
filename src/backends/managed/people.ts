import type { Principal } from "../../kerberos/principal.ts";
import { cachedStateOf, isPerson, type PrincipalState } from "../../lifecycle/state.ts";

/** Undefined unless it is one of the operator's `initial` principals. */
export const personStateOf = (principal: Principal): PrincipalState | undefined => {
  const state = principal.selfService ? cachedStateOf(principal) : undefined;
  return state && isPerson(state) ? state : undefined;
};

export const hasFirstPasswords = (principals: Iterable<Principal>): boolean => {
  for (const principal of principals) {
    const state = personStateOf(principal);
    if (state && !state.keyState.passwordChanged) return true;
  }
  return false;
};
