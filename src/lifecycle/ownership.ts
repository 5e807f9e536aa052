import { sameKey } from "../kerberos/keys.ts";
import type { Principal } from "../kerberos/principal.ts";
import { narrow, type Origin, type Owned, type Situation } from "./input.ts";
import { rememberRequests, settlePassword, winningWish, withImport, withNewKey } from "./keys.ts";
import { blankPrincipal } from "./recovery.ts";
import { formerStateOf, type KeyState, type OwnedPrincipal } from "./state.ts";

const claimed = (principal: Principal, namespace: string, now: number): OwnedPrincipal => ({
  principal,
  state: { namespace, life: { claimedAt: now, source: "random", keyedAt: now } },
});

/** A new principal marks pending rotate and rekey requests as done, since its key is already new. */
export const create = (origin: Origin, at: Owned): OwnedPrincipal => {
  const { principal, state } = claimed(blankPrincipal(at.name), origin.namespace, at.now);
  const blank = rememberRequests({ principal, state: { ...state, holder: origin.object } }, at);
  return settlePassword(origin.imported ? withImport(blank, origin.imported, at) : blank, at);
};

/**
 * Starts the principal anew with a key that no former owner has, and drops all others. Its claim counts as
 * later than `former` whatever the clock says, so the former owner's Secrets can never bring the old keys back.
 * Undefined while no entry says what kind of key it wants.
 */
export const withNewOwner = (
  principal: Principal,
  namespace: string,
  former: KeyState,
  at: Owned,
): OwnedPrincipal | undefined => {
  const wish = winningWish(at.claims);
  const { state } = claimed(principal, namespace, Math.max(at.now, former.claimedAt + 1));
  const life = { ...state.life, staged: former.staged };
  return wish && rememberRequests(withNewKey({ principal, state: { ...state, life } }, wish, at, []), at);
};

/** For a principal whose state was deleted or garbled: the same again, from a Secret that has its active key. */
export const withRecordedState = (
  principal: Principal,
  namespace: string,
  { holdings }: Situation,
): OwnedPrincipal | undefined => {
  const [active] = principal.keys;
  const record = holdings.find(
    ({ life, keys, ...held }) =>
      held.namespace === namespace &&
      // A person's Secret has no keys, and theirs change with kpasswd.
      (life.source === "initial" || keys().some((key) => active && sameKey(key, active))),
  );
  return record && !formerStateOf(principal)
    ? { principal, state: { namespace, life: record.life } }
    : undefined;
};

/** For a principal that an administrator gave to `namespace`. One that was made by hand keeps its keys. */
export const takeOver = (
  principal: Principal,
  namespace: string,
  situation: Situation,
): OwnedPrincipal | undefined => {
  // The former owner's Secret still tells of it if the state was deleted along with the hand-over.
  const former =
    formerStateOf(principal)?.life ?? situation.holdings.find((held) => held.namespace !== namespace)?.life;
  return former
    ? withNewOwner(principal, namespace, former, narrow(situation, namespace))
    : claimed(principal, namespace, situation.now);
};

/** Whether the namespace was deleted, and another of its name made, since the principal was last served. */
export const isInNewNamespace = ({ state }: OwnedPrincipal, situation: Situation): boolean => {
  const uid = situation.namespaceUid(state.namespace);
  return uid !== undefined && state.namespaceUid !== undefined && uid !== state.namespaceUid;
};

/**
 * The principal as its namespace may have it. A new namespace gets a revoked one's keys only by bringing
 * a valid record. Undefined until an object there has read its Secret, which may be that record.
 */
export const reclaim = (
  managed: OwnedPrincipal,
  at: Owned,
  situation: Situation,
): OwnedPrincipal | undefined => {
  const { namespace, life, disabledAt, holder, retainedBy } = managed.state;
  const namespaceUid = situation.namespaceUid(namespace) ?? managed.state.namespaceUid;
  const changesHands =
    disabledAt !== undefined &&
    isInNewNamespace(managed, situation) &&
    !at.holdings.some((held) => held.life.claimedAt === life.claimedAt);
  if (changesHands && situation.origin?.namespace !== namespace) return undefined;
  const owned = changesHands ? withNewOwner(managed.principal, namespace, life, at) : managed;
  return owned && { ...owned, state: { ...owned.state, holder, retainedBy, namespaceUid } };
};
