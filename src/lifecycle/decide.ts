import { sameKey, sameKeys } from "../kerberos/keys.ts";
import type { Principal } from "../kerberos/principal.ts";
import type { Change } from "./change.ts";
import { type Failure, SERVER_NOT_READY } from "./failure.ts";
import { narrow, type Owned, type Situation } from "./input.ts";
import { rekey, rememberRequests, retire, settlePassword, withLaterImport } from "./keys.ts";
import { create, reclaim, takeOver, withRecordedState } from "./ownership.ts";
import { recover } from "./recovery.ts";
import {
  disable,
  enable,
  isAbandoned,
  isReleased,
  noteHolders,
  noteOrphaned,
  restrict,
  stays,
} from "./revocation.ts";
import { dueTime, type Obstacle, obstacleTo, type Progress, progressOf, rotate } from "./rotation.ts";
import {
  hasGarbledState,
  isFromNewerOperator,
  namespaceOf,
  type OwnedPrincipal,
  STATE_ATTRIBUTE,
  stateOf,
  toPrincipal,
} from "./state.ts";
import { type Notice, noticesOf } from "./warnings.ts";

/** A principal of ours as it should be, and what its objects need to know of it. */
export interface Served {
  readonly _tag: "Ours";
  readonly managed: OwnedPrincipal;
  /** Whether its keys may be published: its namespace is known to be entitled to them, and they can be read. */
  readonly granted: boolean;
  /** Why it does not rotate. */
  readonly obstacle?: Obstacle;
  readonly dueAt?: number;
  readonly progress?: Progress;
  /** Why the KDC did not take its next step. It goes on working as it is. */
  readonly postponed?: Failure;
}

export type Verdict =
  | Served
  | { readonly _tag: "Absent" }
  | { readonly _tag: "Foreign" }
  /** It cannot be made what its entries ask for. */
  | { readonly _tag: "Refused"; readonly cause: Failure; readonly exists: boolean };

export interface Decision {
  readonly verdict: Verdict;
  /** Absent when the KDC already agrees. */
  readonly change?: Change;
  /** Whether the change is one that a client could notice, and not only bookkeeping. */
  readonly material: boolean;
  /** To be told once the change is written. */
  readonly notices?: ReadonlyArray<Notice>;
}

const ABSENT: Verdict = { _tag: "Absent" };
const FOREIGN: Verdict = { _tag: "Foreign" };

const refused = (cause: Failure, { current }: Situation): Verdict => ({
  _tag: "Refused",
  cause,
  exists: current !== undefined,
});

export const unreadableKey = (name: string): Failure => ({
  reason: "KeyUnreadable",
  message: `its key in the KDC cannot be decrypted, so it is left alone. Have an administrator run delprinc ${name}. It then comes back with the keys from its Secret, or with new ones if no Secret has them.`,
});

const garbledState = (name: string): Failure => ({
  reason: "StateUnreadable",
  message: `the operator's notes on it in the KDC cannot be read, and no Secret has them, so it is left alone. To have it taken over as if it were made by hand, have an administrator run: delstr ${name} ${STATE_ATTRIBUTE}`,
});

const locateStored = (current: Principal, situation: Situation): OwnedPrincipal | Verdict => {
  const { origin, policy } = situation;
  const namespace = namespaceOf(current);
  const state = stateOf(current);
  if (namespace === undefined || isFromNewerOperator(current)) return FOREIGN;
  if (state) {
    const managed = { principal: current, state };
    return current.unreadable || policy.revokesOnly ? managed : recover(managed, situation)!;
  }
  // Handed over by an administrator: it is left alone until that namespace asks for it.
  if (origin?.namespace !== namespace) return FOREIGN;
  if (current.unreadable) return refused(unreadableKey(current.name), situation);
  if (policy.revokesOnly) return refused(SERVER_NOT_READY, situation);
  const recorded = withRecordedState(current, namespace, situation);
  if (recorded) return recorded;
  if (hasGarbledState(current)) return refused(garbledState(current.name), situation);
  return takeOver(current, namespace, situation) ?? FOREIGN;
};

/** Whose principal this is, and as what it starts this decision. */
const locate = (situation: Situation): OwnedPrincipal | Verdict => {
  const { current, origin, policy } = situation;
  if (current !== undefined) return locateStored(current, situation);
  if (policy.revokesOnly) return refused(SERVER_NOT_READY, situation);
  const recovered = recover(undefined, situation);
  if (recovered) return recovered;
  if (!origin || !situation.granted(origin.namespace) || situation.denied(origin.namespace)) return ABSENT;
  const overQuota = situation.overQuota(origin.namespace);
  if (overQuota) return refused(overQuota, situation);
  const created = create(origin, narrow(situation, origin.namespace));
  return created.principal.keys.length > 0 ? created : ABSENT;
};

const served = (managed: OwnedPrincipal, at: Owned): Served => {
  const { staged } = managed.state.life;
  return {
    _tag: "Ours",
    managed,
    granted: true,
    obstacle: obstacleTo(managed, at),
    dueAt: dueTime(managed, at),
    progress: staged && progressOf(managed, staged, at),
  };
};

const STEPS = [settlePassword, rekey, rotate, rememberRequests, retire, enable];

const serve = (start: OwnedPrincipal, at: Owned, { origin }: Situation): Verdict => {
  const imported = origin?.namespace === start.state.namespace ? origin.imported : undefined;
  return served(
    STEPS.reduce((next, step) => step(next, at), withLaterImport(start, imported, at)),
    at,
  );
};

const judge = (situation: Situation): Verdict => {
  const located = locate(situation);
  if ("_tag" in located) return located;
  const { namespace } = located.state;
  const { revokesOnly, purgeAfter } = situation.policy;
  const [granted, denied] = [situation.granted(namespace), situation.denied(namespace)];
  const at = narrow(situation, namespace);
  const found = restrict(located, denied, at);
  if (granted === undefined && !isAbandoned(found, at))
    return { _tag: "Ours", managed: noteOrphaned(found, at), granted: false };

  const managed = noteOrphaned(noteHolders(found, at), at);
  const usable = granted === true && !denied && !revokesOnly && !managed.principal.unreadable;
  if (usable && at.claims.some((claim) => claim.mode === "active")) {
    const owned = reclaim(managed, at, situation);
    return owned ? serve(owned, at, situation) : { _tag: "Ours", managed: found, granted: false };
  }
  if (granted && managed.state.disabledAt === undefined && !isReleased(managed, at))
    return { _tag: "Ours", managed, granted: usable };

  const revoked = disable(managed, at.now);
  // One that a Secret still holds would be loaded again at once, and a denied one may still be asked for.
  const isWanted = granted && (at.holdings.length > 0 || at.claims.some(stays));
  return revoked.state.disabledAt! + purgeAfter <= at.now && !isWanted && !revokesOnly
    ? ABSENT
    : { _tag: "Ours", managed: revoked, granted: usable };
};

const sameFlags = (a: Principal, b: Principal): boolean =>
  a.enabled === b.enabled &&
  a.service === b.service &&
  a.selfService === b.selfService &&
  a.passwordExpires === b.passwordExpires;

/**
 * One principal's whole life as one function of the present: claimed, staged, switched, disabled,
 * purged. Every step is a single write, so there is no half-done state to resume from.
 */
export const decide = (situation: Situation): Decision => {
  const before = situation.current;
  const verdict = judge(situation);
  if (verdict._tag === "Foreign" || verdict._tag === "Refused") return { verdict, material: false };
  if (verdict._tag === "Absent")
    return { verdict, change: before && { _tag: "Remove", before }, material: !!before };

  const after = toPrincipal(verdict.managed);
  const changing = (change: Change, material: boolean): Decision => ({
    verdict,
    change,
    material,
    notices: noticesOf(verdict.managed, situation),
  });
  if (before === undefined) return changing({ _tag: "Create", after }, true);
  const [was, now] = [stateOf(before)?.life, verdict.managed.state.life];
  const material =
    !sameFlags(before, after) ||
    !sameKeys(before, after) ||
    was?.staged?.nonce !== now.staged?.nonce ||
    was?.disabled !== now.disabled;
  const noted = Object.entries(after.attributes).some(([key, value]) => before.attributes[key] !== value);
  return material || noted ? changing({ _tag: "Update", before, after }, material) : { verdict, material };
};

/** What holds when the change could not be written. A principal that works as it is goes on being served. */
export const withoutChange = (
  { verdict, change, material }: Decision,
  cause: Failure,
  situation: Situation,
): Verdict => {
  if (change?._tag !== "Update" || verdict._tag !== "Ours") return refused(cause, situation);
  const { before, after } = change;
  const state = stateOf(before);
  if (!state) return refused(cause, situation);
  if (!material) return verdict;
  const stored = { principal: before, state };
  const works =
    verdict.granted &&
    sameFlags(before, after) &&
    after.keys.some((key) => before.keys[0] && sameKey(key, before.keys[0])) &&
    recover(stored, situation) === stored;
  return works
    ? { ...served(stored, narrow(situation, state.namespace)), postponed: cause }
    : refused(cause, situation);
};
