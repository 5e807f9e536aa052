import type { Principal } from "../../kerberos/principal.ts";
import { isPerson, type PrincipalState, stateOf } from "../../lifecycle/state.ts";

/** A realm's people are looked through every second, so each version of an entry is parsed once. */
const states = new WeakMap<Principal, PrincipalState | undefined>();

/** Undefined unless it is one of the operator's `initial` principals. */
export const personStateOf = (principal: Principal): PrincipalState | undefined => {
  if (!principal.selfService) return undefined;
  if (!states.has(principal)) states.set(principal, stateOf(principal));
  const state = states.get(principal);
  return state && isPerson(state) ? state : undefined;
};

export const hasFirstPasswords = (principals: Iterable<Principal>): boolean => {
  for (const principal of principals) {
    const state = personStateOf(principal);
    if (state && !state.keyState.passwordChanged) return true;
  }
  return false;
};
