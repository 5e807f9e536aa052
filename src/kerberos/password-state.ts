import type { Entry } from "./entry.ts";
import { timeOf, withFlag } from "./mit-settings.ts";
import { MANAGED_POLICY } from "./policies.ts";
import * as Data from "./tagged-data.ts";

export const MUST_CHANGE_PASSWORD = 0x200;

/** The rules that a person's password is under. Times are in milliseconds, in whole seconds. */
export interface PasswordState {
  readonly policy?: string;
  readonly mustChange?: true;
  readonly expiresAt?: number;
  /** No KDC counts a wrong password from before this. */
  readonly unlockedAt?: number;
  /** When the password was set. It follows the keys, so it is neither written nor compared. */
  readonly changedAt?: number;
}

export const samePasswordState = (a: PasswordState = {}, b: PasswordState = {}): boolean =>
  a.policy === b.policy &&
  a.mustChange === b.mustChange &&
  a.expiresAt === b.expiresAt &&
  a.unlockedAt === b.unlockedAt;

export const passwordStateIn = ({ flags, passwordExpires, data }: Entry): PasswordState => {
  const policy = Data.policyOf(data);
  return {
    policy: policy === MANAGED_POLICY ? undefined : policy,
    mustChange: flags & MUST_CHANGE_PASSWORD ? true : undefined,
    expiresAt: timeOf(passwordExpires),
    unlockedAt: timeOf(Data.unlockOf(data)),
    changedAt: timeOf(Data.keyChangeOf(data)),
  };
};

export const withPasswordState = (entry: Entry, state: PasswordState): Entry => {
  const { policy, mustChange = false, expiresAt = 0, unlockedAt } = state;
  const data = Data.withPolicy(entry.data, policy);
  const unlocks = unlockedAt !== undefined && unlockedAt !== timeOf(Data.unlockOf(data));
  return {
    ...entry,
    flags: withFlag(entry.flags, MUST_CHANGE_PASSWORD, mustChange),
    passwordExpires: expiresAt / 1000,
    logins: unlocks ? [0, 0, 0] : entry.logins,
    data: unlocks ? Data.withUnlock(data, unlockedAt / 1000) : data,
  };
};
