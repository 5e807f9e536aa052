import { Array as Arr, Clock, Effect } from "effect";
import type { Principal } from "../kerberos/principal.ts";
import { isOfOlderGeneration } from "../lifecycle/generations.ts";
import { isMissing } from "../lifecycle/input.ts";
import { lacksPeopleRules } from "../lifecycle/people.ts";
import { cachedStateOf, isDisabled } from "../lifecycle/state.ts";
import type { BackendError } from "./backend.ts";
import type { ClaimsService } from "./claims.ts";
import { grantOf } from "./decision-input.ts";
import { isDenied, mayDelegate } from "./grants.ts";
import type { RealmHandle } from "./principal-writer.ts";
import type { IndexedRealm } from "./realm.ts";

export interface UnclaimedPrincipal {
  readonly name: string;
  readonly namespace: string;
}

/** A cheap test for whether the principal needs a decision that no object's pass would ask for. */
const isAccessDue = (
  claims: ClaimsService,
  indexed: IndexedRealm,
  principal: Principal,
  now: number,
): boolean => {
  const state = cachedStateOf(principal);
  if (state === undefined) return false;
  const { namespace, holder, retainedBy, revokedAt, orphanedAt, denied = false } = state;
  if (isDenied(indexed.realm.server, namespace, principal.name) !== denied) return true;
  if (principal.enabled && isDisabled(state)) return true;
  const labels = () => claims.namespace(namespace)?.labels;
  const delegates = state.keyState.settings?.okAsDelegate;
  if (delegates && mayDelegate(indexed.realm.server, namespace, labels(), principal.name) === false)
    return true;
  if (revokedAt !== undefined) return revokedAt + indexed.realm.purgeAfter <= now;
  if (grantOf(claims, indexed.realm, namespace, principal.name) === false) return true;
  if (retainedBy || holder === undefined) return false;
  // Its holder is gone for good, or has gone missing or come back since that was last stored.
  const objectState = claims.objectState(indexed, namespace, holder);
  return objectState === "gone" || (objectState === "missing") !== (orphanedAt !== undefined);
};

export const rebuildIndex = (claims: ClaimsService, { realm, owners }: IndexedRealm, now: number): void =>
  owners.rebuild(realm.backend.principals.values(), (key) => claims.object(key) !== undefined, now);

/**
 * Disables what is denied or has lost its grant or its object, and purges what has been revoked for long enough.
 * After a rotation of the realm, it also brings every principal to the new generation, and after a change
 * of the rules for people, every person under them.
 */
export const sweep = (claims: ClaimsService, handle: RealmHandle): Effect.Effect<void, BackendError> =>
  Effect.gen(function* () {
    const now = yield* Clock.currentTimeMillis;
    rebuildIndex(claims, handle, now);
    const due = [...handle.realm.backend.principals.values()].filter((principal) => {
      const state = cachedStateOf(principal);
      return (
        state &&
        (isOfOlderGeneration({ principal, state }, handle.realm) ||
          lacksPeopleRules({ principal, state }, handle.realm) ||
          isAccessDue(claims, handle, principal, now))
      );
    });
    // Revocations come first, since a new generation makes all principals due.
    const [others, urgent] = Arr.partition(due, (one) => isAccessDue(claims, handle, one, now));
    const converged = yield* Effect.all([
      handle.converge({ names: urgent.map(({ name }) => name), urgent: true }),
      handle.converge({ names: others.map(({ name }) => name) }),
    ]);
    for (const [name, result] of converged.flatMap(({ results }) => [...results])) {
      if (result._tag === "Refused")
        yield* Effect.logWarning(`The principal ${name}: ${result.failure.message}`);
    }
  });

/** The operator's enabled principals that no object asks for, as far as it can see. */
export const unclaimedIn = (
  claims: ClaimsService,
  indexed: IndexedRealm,
): ReadonlyArray<UnclaimedPrincipal> =>
  [...indexed.realm.backend.principals.values()].flatMap((principal) => {
    const { name, enabled } = principal;
    const state = cachedStateOf(principal);
    if (!enabled || !state) return [];
    const { namespace, holder } = state;
    // A holder that exists revokes what it stops asking for, so its spec need not be looked at.
    const hasHolder = holder !== undefined && !isMissing(claims.objectState(indexed, namespace, holder));
    return hasHolder || claims.claimsOn(indexed, namespace, name).length > 0 ? [] : [{ name, namespace }];
  });
