import { Clock, Effect } from "effect";
import { millis } from "../api/fields.ts";
import type { KadminError } from "../kadmin/database.ts";
import type { Principal } from "../kerberos/principal.ts";
import { claimsOn } from "./claims.ts";
import { isDisabled, type State, stateOf } from "./life/state.ts";
import type { LiveRealm, Unclaimed } from "./realms.ts";
import { isDenied } from "./spec/grants.ts";
import type { Converge } from "./steward.ts";
import { grantOf, presenceOf, type View } from "./world.ts";

/** Whether its holder has vanished for good, or has gone or come back since that was last noted. */
const holderIsDue = (view: View, { namespace, holder, retainedBy, orphanedAt }: State): boolean => {
  if (retainedBy || holder === undefined) return false;
  const presence = presenceOf(view, `${namespace}/${holder}`, namespace);
  return presence === "vanished" || (presence === "absent") !== (orphanedAt !== undefined);
};

/** Whether something is due for the principal that no object's pass would see to. */
const isDue = (view: View, principal: Principal, now: number): boolean => {
  const state = stateOf(principal);
  if (state === undefined) return false;
  const { server } = view.realm;
  const { namespace, disabledAt, denied = false } = state;
  if (isDenied(server, namespace, principal.name) !== denied) return true;
  if (principal.enabled && isDisabled(state)) return true;
  if (disabledAt !== undefined) return disabledAt + millis(server.spec.purgeAfter) <= now;
  return grantOf(view, namespace, principal.name) === false || holderIsDue(view, state);
};

export const recount = ({ world, realm, ledger }: View<LiveRealm>, now: number): void =>
  ledger.rebuild(realm.database.principals.values(), (key) => world.objects.get(key) !== undefined, now);

/** Disables what is denied or has lost its grant or its object, and purges what has been revoked for long enough. */
export const sweep = (view: View<LiveRealm>, converge: Converge): Effect.Effect<void, KadminError> =>
  Effect.gen(function* () {
    const now = yield* Clock.currentTimeMillis;
    recount(view, now);
    const due = [...view.realm.database.principals.values()].filter((principal) =>
      isDue(view, principal, now),
    );
    const { verdicts } = yield* converge({ names: due.map(({ name }) => name), urgent: true });
    for (const [name, verdict] of verdicts) {
      if (verdict._tag === "Refused")
        yield* Effect.logWarning(`The principal ${name}: ${verdict.cause.message}`);
    }
  });

/** The enabled principals of ours that no object asks for, as far as the operator can see. */
export const unclaimedIn = (view: View<LiveRealm>): ReadonlyArray<Unclaimed> =>
  [...view.realm.database.principals.values()].flatMap((principal) => {
    const { name, enabled } = principal;
    const state = stateOf(principal);
    if (!enabled || !state) return [];
    const { namespace, holder } = state;
    // A holder that exists revokes what it stops asking for, so its spec need not be looked at.
    const isHeld =
      holder !== undefined &&
      !["absent", "vanished"].includes(presenceOf(view, `${namespace}/${holder}`, namespace));
    return isHeld || claimsOn(view, namespace, name).length > 0 ? [] : [{ name, namespace }];
  });
