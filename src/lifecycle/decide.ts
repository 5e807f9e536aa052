import { sameKey, sameKeys } from "../kerberos/keys.ts";
import { samePasswordState } from "../kerberos/password-state.ts";
import type { Principal } from "../kerberos/principal.ts";
import { sameSettings } from "../kerberos/settings.ts";
import type { Change } from "./change.ts";
import { type Failure, SERVER_NOT_READY } from "./failure.ts";
import { notePasswordChange, reset } from "./first-passwords.ts";
import { toActiveGeneration, withProof } from "./generations.ts";
import { withLaterImport } from "./imports.ts";
import { type DecisionInput, inNamespace, type NamespaceInput } from "./input.ts";
import { rekey, rememberRequests, retireOldKeys } from "./keys.ts";
import { applyKeySpecAfterLeak } from "./leaked-passwords.ts";
import { create, reclaim, takeOver, withRecordedState } from "./ownership.ts";
import { applyPac } from "./pac.ts";
import { applyPeopleRules } from "./people.ts";
import { recover } from "./recovery.ts";
import type { OwnedResult, PrincipalResult } from "./result.ts";
import {
  enable,
  isAbandoned,
  isReleased,
  noteHolders,
  noteOrphaned,
  restrict,
  revoke,
  stays,
} from "./revocation.ts";
import { canRotate, isTransit, rotate, rotationDueAt, switchWait } from "./rotation.ts";
import { applySettings, recoverSettings, withdrawDelegation } from "./settings.ts";
import {
  cachedStateOf,
  hasKnownKey,
  namespaceOf,
  type OwnedPrincipal,
  parseState,
  sameStaged,
  STATE_ATTRIBUTE,
  stateOf,
  toPrincipal,
} from "./state.ts";
import { warningsOf } from "./warnings.ts";

export interface Decision {
  readonly result: PrincipalResult;
  /** Absent when the KDC already agrees. */
  readonly change?: Change;
  /** Whether a client could notice the change. If not, only the operator's stored state changes. */
  readonly affectsClients: boolean;
  /** To be sent as events once the change is written. */
  readonly warnings?: ReadonlyArray<Failure>;
}

const ABSENT: PrincipalResult = { _tag: "Absent" };
const FOREIGN: PrincipalResult = { _tag: "Foreign" };

const refused = (failure: Failure, { current }: DecisionInput): PrincipalResult => ({
  _tag: "Refused",
  failure,
  exists: current !== undefined,
});

export const unreadableKey = (name: string): Failure => ({
  reason: "KeyUnreadable",
  message: `its key in the KDC cannot be decrypted, so it is left alone. Have an administrator run delprinc ${name}. It then comes back with the keys from its Secret, or with new ones if no Secret has them.`,
});

const garbledState = (name: string): Failure => ({
  reason: "StateUnreadable",
  message: `its attribute ${STATE_ATTRIBUTE} in the KDC cannot be read, and no Secret has a copy, so it is left alone. To have it taken over as if it were made by hand, have an administrator run: delstr ${name} ${STATE_ATTRIBUTE}`,
});

/** For a name that the KDC has: the principal with its owner, or the result if it must be left alone. */
const findOwner = (current: Principal, input: DecisionInput): OwnedPrincipal | PrincipalResult => {
  const { createPermit, realm } = input;
  const [namespace, state] = [namespaceOf(current), cachedStateOf(current) ?? parseState(current)];
  if (namespace === undefined || state === "newer") return FOREIGN;
  if (typeof state === "object" && state.namespace === namespace) {
    const owned = { principal: current, state };
    return current.unreadable || realm.revokesOnly ? owned : recover(owned, input)!;
  }
  // An administrator has handed it over, or its state is lost. It is left alone until its namespace asks for it.
  if (createPermit?.namespace !== namespace) return FOREIGN;
  if (current.unreadable) return refused(unreadableKey(current.name), input);
  if (realm.revokesOnly) return refused(SERVER_NOT_READY, input);
  const recorded = withRecordedState(current, namespace, input);
  if (recorded) return recorded;
  if (state === "garbled") return refused(garbledState(current.name), input);
  return takeOver(current, namespace, input) ?? FOREIGN;
};

/** For a name that the KDC lacks: the principal from a Secret's copy, a new one, or the reason for neither. */
const recoverOrCreate = (input: DecisionInput): OwnedPrincipal | PrincipalResult => {
  const { createPermit: permit, realm } = input;
  if (realm.revokesOnly) return refused(SERVER_NOT_READY, input);
  const recovered = recover(undefined, input);
  if (recovered) return recovered;
  if (!permit || !input.granted(permit.namespace) || input.denied(permit.namespace)) return ABSENT;
  const overQuota = input.overQuota(permit.namespace);
  if (overQuota) return refused(overQuota, input);
  const created = create(permit, inNamespace(input, permit.namespace));
  return created.principal.keys.length > 0 ? created : ABSENT;
};

const resultOf = (owned: OwnedPrincipal, publishable: boolean): OwnedResult => ({
  _tag: "Owned",
  ...owned,
  publishable: publishable && hasKnownKey(owned.principal),
});

const servedResult = (owned: OwnedPrincipal, input: NamespaceInput): OwnedResult => {
  const { staged } = owned.state.keyState;
  return {
    ...resultOf(owned, true),
    canRotate: canRotate(owned, input),
    rotationDueAt: rotationDueAt(owned, input),
    switchWait: staged && switchWait(owned, staged, input),
    stagesTransit: staged && isTransit(staged, input),
  };
};

/** What happens first to every principal, also to one that is revoked or whose objects are suspended. */
const STEPS_FOR_ALL = [
  notePasswordChange,
  toActiveGeneration,
  recoverSettings,
  withdrawDelegation,
  applyPeopleRules,
];

/** What happens, in this order, to a principal that has a grant and an active claim. */
const STEPS = [
  withLaterImport,
  applyKeySpecAfterLeak,
  withProof,
  rekey,
  reset,
  rotate,
  rememberRequests,
  retireOldKeys,
  enable,
  applyPac,
  applySettings,
  applyPeopleRules,
];

/** Serves the principal, keeps it as it is, revokes it or purges it. */
const nextState = (stored: OwnedPrincipal, input: NamespaceInput): PrincipalResult => {
  const found = STEPS_FOR_ALL.reduce((next, step) => step(next, input), stored);
  const { revokesOnly, purgeAfter } = input.realm;
  const [granted, denied] = [input.granted(found.state.namespace), input.denied(found.state.namespace)];
  const restricted = restrict(found, denied, input);
  if (granted === undefined && !isAbandoned(restricted, input))
    return resultOf(noteOrphaned(restricted, input), false);

  const owned = noteOrphaned(noteHolders(restricted, input), input);
  const publishable = granted === true && !denied && !revokesOnly && !owned.principal.unreadable;
  if (publishable && input.claims.some((claim) => claim.state === "active")) {
    const reclaimed = reclaim(owned, input);
    if (!reclaimed) return resultOf(restricted, false);
    return servedResult(
      STEPS.reduce((next, step) => step(next, input), reclaimed),
      input,
    );
  }
  if (granted && owned.state.revokedAt === undefined && !isReleased(owned, input))
    return resultOf(owned, publishable);

  const revoked = revoke(owned, input.now);
  // If a Secret still has a copy, a purged principal would be recovered at once. A denied one may still be claimed.
  const isWanted = granted && (input.copies.length > 0 || input.claims.some(stays));
  const isPurged = revoked.state.revokedAt! + purgeAfter <= input.now && !isWanted && !revokesOnly;
  return isPurged ? ABSENT : resultOf(revoked, publishable);
};

/** The flags that decide whether a login or a ticket is granted. */
const sameFlags = (a: Principal, b: Principal): boolean =>
  a.enabled === b.enabled &&
  a.service === b.service &&
  a.selfService === b.selfService &&
  a.passwordExpires === b.passwordExpires &&
  sameSettings(a.settings, b.settings);

/**
 * Decides what one principal should be, from the present state alone. The answer takes one write at most, so
 * a crash never leaves a half-done step to resume.
 */
export const decide = (input: DecisionInput): Decision => {
  const { current: before } = input;
  const state = before && cachedStateOf(before);
  const found = before ? findOwner(before, input) : recoverOrCreate(input);
  const result = "_tag" in found ? found : nextState(found, inNamespace(input, found.state.namespace));
  if (result._tag === "Absent" && before)
    return { result, change: { _tag: "Remove", before }, affectsClients: true };
  // A lost principal whose password only its entry has stays that namespace's, until the entry is served again.
  if (result._tag !== "Owned" || (!before && result.principal.keys.length === 0))
    return { result, affectsClients: false };

  const after = toPrincipal(result);
  const [was, now] = [state?.keyState, result.state.keyState];
  const affectsClients =
    !before ||
    !sameFlags(before, after) ||
    !sameKeys(before, after) ||
    before.pac !== after.pac ||
    !samePasswordState(before.passwordState, after.passwordState) ||
    was?.settingsAt !== now.settingsAt ||
    was?.passwordChanged !== now.passwordChanged ||
    !sameStaged(was?.staged, now.staged) ||
    was?.transit?.length !== (now.transit?.length || undefined) ||
    was?.disabled !== now.disabled;
  if (
    !affectsClients &&
    Object.entries(after.attributes).every(([key, value]) => before.attributes[key] === value)
  )
    return { result, affectsClients };
  const change: Change = before ? { _tag: "Update", before, after } : { _tag: "Create", after };
  return { result, change, affectsClients, warnings: warningsOf(result, input) };
};

/** The result when the decision's change could not be written. A principal that works as it is stays served. */
export const resultIfUnwritten = (
  { result, change, affectsClients }: Decision,
  failure: Failure,
  input: DecisionInput,
): PrincipalResult => {
  const state = change?._tag === "Update" && stateOf(change.before);
  if (!state || result._tag !== "Owned") return refused(failure, input);
  if (!affectsClients) return result;
  const { before, after } = change;
  const stored = { principal: before, state };
  const works =
    result.publishable &&
    sameFlags(before, after) &&
    input.keyStrategy
      .keytabKeys(result, input.realm.keys)
      .some((key) => before.keys[0] && sameKey(key, before.keys[0])) &&
    recover(stored, input) === stored;
  return works
    ? { ...servedResult(stored, inNamespace(input, state.namespace)), postponed: failure }
    : refused(failure, input);
};
