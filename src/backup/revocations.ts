import { SYSTEM_ATTRIBUTE } from "../backends/managed/system-principals.ts";
import type { Principal } from "../kerberos/principal.ts";
import { hasExpired } from "../kerberos/settings.ts";
import { asRestored, withLaterRevocation } from "../lifecycle/restored.ts";
import { stateOf } from "../lifecycle/state.ts";

type Principals = ReadonlyMap<string, Principal>;

export interface RestorePlan {
  /** The entries that must differ from the backup's. */
  readonly principals: ReadonlyArray<Principal>;
  /** Enabled in the backup, but the operator has disabled them since. */
  readonly stayDisabled: ReadonlyArray<string>;
  /** Enabled in the backup, but deleted, purged, expired or disabled by hand since. */
  readonly enabledAgain: ReadonlyArray<string>;
  /** Claimed anew since. Their keytab Secrets count as the later, and so replace the backup's keys. */
  readonly madeAnew: ReadonlyArray<string>;
}

const claimedAt = (principal: Principal): number => stateOf(principal)?.keyState.claimedAt ?? NaN;

/** Carries revocations over from the database that is replaced, and lists the logins that will work again. */
export const keepRevocations = (
  backup: Principals,
  replaced: Principals | undefined,
  now: number,
): RestorePlan => {
  const steps = [...backup.values()].map((stored) => {
    const later = replaced?.get(stored.name);
    const restored = asRestored((later && withLaterRevocation(stored, later, now)) ?? stored);
    return { stored, restored, later };
  });
  const logsIn = (one: Principal | undefined) => one?.enabled && !hasExpired(one.settings, now);
  const users = steps.filter(({ stored }) => logsIn(stored) && !stored.attributes[SYSTEM_ATTRIBUTE]);
  const namesOf = (some: typeof steps): ReadonlyArray<string> =>
    some.map(({ stored }) => stored.name).toSorted();
  return {
    principals: steps.flatMap(({ stored, restored }) => (restored === stored ? [] : [restored])),
    stayDisabled: namesOf(users.filter(({ restored }) => !restored.enabled)),
    enabledAgain: replaced
      ? namesOf(users.filter(({ restored, later }) => logsIn(restored) && !logsIn(later)))
      : [],
    madeAnew: namesOf(
      users.filter(({ stored, later }) => later?.enabled && claimedAt(later) > claimedAt(stored)),
    ),
  };
};
