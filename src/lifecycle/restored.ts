import type { Principal } from "../kerberos/principal.ts";
import { withAskedSettings } from "./settings.ts";
import { isDisabled, type PrincipalState, stateOf, toPrincipal, versionOf } from "./state.ts";

/** A principal from a backup forgets the object that claimed it, so it stays enabled while that is missing. */
export const asRestored = (principal: Principal): Principal => {
  const state = stateOf(principal);
  return state?.holder === undefined
    ? principal
    : toPrincipal({ principal, state: { ...state, holder: undefined, orphanedAt: undefined } });
};

const isDisabledAlike = (state: PrincipalState, known: PrincipalState): boolean =>
  (known.revokedAt === undefined || state.revokedAt !== undefined) &&
  (!known.denied || state.denied === true) &&
  (!known.keyState.disabled || state.keyState.disabled === true);

/**
 * A principal from an older volume or a backup, disabled as it was `later`, and with the keys that it had then.
 * Undefined if it already is, or has been claimed anew since.
 */
export const withLaterRevocation = (
  principal: Principal,
  later: Principal,
  now: number,
): Principal | undefined => {
  const [state, known] = [stateOf(principal), stateOf(later)];
  if (!state || !known || !isDisabled(known)) return undefined;
  if (known.keyState.claimedAt < state.keyState.claimedAt || isDisabledAlike(state, known)) return undefined;

  const hasLaterKeys =
    !principal.unreadable && later.keys.length > 0 && versionOf(later) >= versionOf(principal);
  const { namespace, namespaceUid, keyState } = hasLaterKeys ? known : state;
  const asked = withAskedSettings(principal, state.keyState, keyState);
  return toPrincipal({
    principal: {
      ...asked.principal,
      enabled: false,
      pac: keyState.pac,
      keys: hasLaterKeys ? later.keys : principal.keys,
    },
    state: {
      ...known,
      namespace,
      namespaceUid,
      keyState: { ...keyState, ...asked.keyState, disabled: known.keyState.disabled },
      // The time until it is purged starts again, or a backup could not bring back a purged principal's keys.
      revokedAt: known.revokedAt === undefined ? state.revokedAt : now,
    },
  });
};
