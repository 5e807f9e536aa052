import { Clock, Effect } from "effect";
import type { Principal } from "../../kerberos/principal.ts";
import { isDisabled, type PrincipalState, stateOf } from "../../lifecycle/state.ts";
import type { BackendError } from "../../realm/backend.ts";
import { isDenied } from "../../realm/grants.ts";
import type { Realm } from "../../realm/realm.ts";
import type { UnclaimedPrincipal } from "../../realm/registry.ts";
import { claimsOn } from "./claims.ts";
import type { Converge } from "./steward.ts";
import { grantOf, presenceOf, type View } from "./world.ts";

/** Whether its holder has vanished for good, or has gone or come back since that was last noted. */
const holderIsDue = (view: View, { namespace, holder, retainedBy, orphanedAt }: PrincipalState): boolean => {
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
  if (disabledAt !== undefined) return disabledAt + view.realm.purgeAfter <= now;
  return grantOf(view, namespace, principal.name) === false || holderIsDue(view, state);
};

export const recount = ({ world, realm, ledger }: View<Realm>, now: number): void =>
  ledger.rebuild(realm.backend.principals.values(), (key) => world.objects.get(key) !== undefined, now);

/** Disables what is denied or has lost its grant or its object, and purges what has been revoked for long enough. */
export const sweep = (view: View<Realm>, converge: Converge): Effect.Effect<void, BackendError> =>
  Effect.gen(function* () {
    const now = yield* Clock.currentTimeMillis;
    recount(view, now);
    const due = [...view.realm.backend.principals.values()].filter((principal) =>
      isDue(view, principal, now),
    );
    const { verdicts } = yield* converge({ names: due.map(({ name }) => name), urgent: true });
    for (const [name, verdict] of verdicts) {
      if (verdict._tag === "Refused")
        yield* Effect.logWarning(`The principal ${name}: ${verdict.cause.message}`);
    }
  });

/** The enabled principals of ours that no object asks for, as far as the operator can see. */
export const unclaimedIn = (view: View<Realm>): ReadonlyArray<UnclaimedPrincipal> =>
  [...view.realm.backend.principals.values()].flatMap((principal) => {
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
