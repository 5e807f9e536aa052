import { sameKey } from "../kerberos/keys.ts";
import type { PasswordState } from "../kerberos/password-state.ts";
import { PEOPLE_POLICY } from "../kerberos/policies.ts";
import { storableTime } from "../kerberos/settings.ts";
import type { NamespaceInput, RealmSettings } from "./input.ts";
import { isPerson, type OwnedPrincipal, type PeopleRules } from "./state.ts";

const sameRules = (a: PeopleRules | undefined, b: PeopleRules | undefined): boolean =>
  !a === !b && a?.maxAge === b?.maxAge && a?.mustChange === b?.mustChange;

/** A policy that an administrator gave the person stays in place of the realm's. */
const policyFor = ({ policy }: PasswordState, rules: PeopleRules | undefined): string | undefined => {
  if (policy !== undefined && policy !== PEOPLE_POLICY) return policy;
  return rules && PEOPLE_POLICY;
};

/** Whether the next decision brings a person under the realm's present rules. */
export const lacksPeopleRules = ({ principal, state }: OwnedPrincipal, realm: RealmSettings): boolean =>
  isPerson(state) &&
  principal.selfService &&
  !principal.unreadable &&
  !realm.revokesOnly &&
  !sameRules(state.people, realm.people);

/**
 * Gives a person the realm's policy. The forced change and the expiry are set only along with a first password or
 * when their rule changes, since kadmind and administrators manage them in between. A first password also ends a lockout.
 */
export const applyPeopleRules = (owned: OwnedPrincipal, input: NamespaceInput): OwnedPrincipal => {
  const { principal, state } = owned;
  const [key] = principal.keys;
  if (!isPerson(state)) return state.people ? { principal, state: { ...state, people: undefined } } : owned;
  if (!key || !principal.selfService || input.realm.revokesOnly) return owned;

  const [was, rules] = [state.people, input.realm.people];
  const { passwordState: present = {} } = principal;
  const policy = policyFor(present, rules);
  const isNew = !input.current?.keys.some((one) => sameKey(one, key));
  const now = storableTime(input.now);
  const changedAt = isNew ? now : present.changedAt;

  const setsMustChange = !state.keyState.passwordChanged && (isNew || was?.mustChange !== rules?.mustChange);
  const maxAge = policy === PEOPLE_POLICY ? rules?.maxAge : undefined;
  const wasOurs = present.policy === PEOPLE_POLICY;
  const setsExpiry = isNew || maxAge !== (wasOurs ? was?.maxAge : undefined);
  const passwordState = {
    policy,
    mustChange: setsMustChange ? rules?.mustChange : present.mustChange,
    expiresAt: setsExpiry ? maxAge && storableTime((changedAt ?? now) + maxAge) : present.expiresAt,
    unlockedAt: isNew && input.current ? now : present.unlockedAt,
    changedAt,
  };
  const passwordExpires = passwordState.mustChange ?? passwordState.expiresAt !== undefined;
  return { principal: { ...principal, passwordState, passwordExpires }, state: { ...state, people: rules } };
};
