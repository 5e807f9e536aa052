import { Effect, Schedule } from "effect";
import type { Principal } from "../../kerberos/principal.ts";
import { isPerson, type PrincipalState, stateOf } from "../../lifecycle/state.ts";
import type { Session } from "./kadmin/kadmin.ts";

/** A realm's people are looked through every second, so each version of an entry is parsed once. */
const states = new WeakMap<Principal, PrincipalState | undefined>();

/** Undefined unless it is one of the operator's `initial` principals. */
export const personStateOf = (principal: Principal): PrincipalState | undefined => {
  if (!principal.selfService) return undefined;
  if (!states.has(principal)) states.set(principal, stateOf(principal));
  const state = states.get(principal);
  return state && isPerson(state) ? state : undefined;
};

const hasFirstPasswords = (principals: Iterable<Principal>): boolean => {
  for (const principal of principals) {
    const state = personStateOf(principal);
    if (state && !state.keyState.passwordChanged) return true;
  }
  return false;
};

/**
 * Until a person's Secret notes that they have changed their first password, a lost volume would bring that back.
 * So while anyone still has theirs, `onChange` runs within a second of another's write. Ends with the session.
 */
export const watchFirstPasswords = (session: Session, onChange: Effect.Effect<void>): Effect.Effect<void> =>
  Effect.gen(function* () {
    if (hasFirstPasswords(session.principals.values()) && (yield* session.isChangedByOthers)) yield* onChange;
  }).pipe(Effect.schedule(Schedule.spaced("1 second")), Effect.ignore);
