import { sameKeys } from "../kerberos/keys.ts";
import { timestamp } from "../runtime/conditions.ts";
import type { Situation } from "./input.ts";
import { isInNewNamespace } from "./ownership.ts";
import { isDisabled, type OwnedPrincipal, stateOf, versionOf } from "./state.ts";

/** A Warning event for a change that someone might not expect. */
export interface Notice {
  readonly reason: string;
  readonly message: string;
}

const CUT_ACCESS =
  "To cut its access, set disabled: true on its entry, or add it to the KrbServer's spec.deny.";

/** What differs from how the operator left the principal and is being put right, with the proper way to do it. */
const undoneEdits = (
  before: OwnedPrincipal,
  after: OwnedPrincipal,
  situation: Situation,
): ReadonlyArray<string> => {
  const [was, now] = [before.principal, after.principal];
  const { life } = before.state;
  const published = situation.holdings.find(
    (held) => held.life.claimedAt === life.claimedAt && held.life.keyedAt === life.keyedAt,
  );
  const isPerson = life.source === "initial";
  const keptItsKind = isPerson === (after.state.life.source === "initial");
  const edits: ReadonlyArray<readonly [happened: boolean, text: string]> = [
    [
      !was.enabled && !isDisabled(before.state) && now.enabled,
      `was disabled or given an expiry date by hand, and is enabled again. ${CUT_ACCESS}`,
    ],
    [
      was.enabled && isDisabled(before.state) && !now.enabled,
      "was enabled by hand, and is disabled again. To enable it, list it in a Principals without disabled: true, grant it in the KrbServer's spec.grants, and take it out of spec.deny.",
    ],
    [
      keptItsKind && was.passwordExpires && !now.passwordExpires,
      `had its password expired by hand, which is undone. ${CUT_ACCESS}`,
    ],
    [
      !isPerson && was.selfService && !now.selfService,
      "had its password policy changed by hand, which is undone. Only an entry with password.type: initial may have another.",
    ],
    [
      was.service !== now.service && published?.service === now.service,
      "had allow_svr changed by hand, which is undone. Set service on its entry.",
    ],
    [
      !isPerson && published !== undefined && published.version !== versionOf(was) && !sameKeys(was, now),
      `had its keys changed by hand, and its Secrets get keys that work again. For new keys, change its entry's password or set the rekey annotation. ${CUT_ACCESS}`,
    ],
  ];
  return edits.flatMap(([happened, text]) => (happened ? [text] : []));
};

/** What to tell of the step from the KDC's present entry to `after`. */
export const noticesOf = (after: OwnedPrincipal, situation: Situation): ReadonlyArray<Notice> => {
  const { name, current, now } = situation;
  // With the time, the same edit is reported each time that it is made.
  const undone = (text: string): Notice => ({
    reason: "HandEditUndone",
    message: `The principal ${name} ${text} (${timestamp(now)})`,
  });
  if (!current && situation.holdings.some((held) => held.life.claimedAt === after.state.life.claimedAt)) {
    return [undone(`was missing from the KDC, and is back with the keys from its Secret. ${CUT_ACCESS}`)];
  }

  const state = current && stateOf(current);
  if (!state || state.life.claimedAt !== after.state.life.claimedAt) return [];
  const before = { principal: current, state };
  const notices = undoneEdits(before, after, situation).map(undone);
  if (!isInNewNamespace(before, situation) || isInNewNamespace(after, situation)) return notices;
  const message = `The principal ${name} keeps the keys that it had in an earlier namespace called ${state.namespace}. If that was another team's, set the rekey annotation on its Principals.`;
  return [...notices, { reason: "NamespaceRecreated", message }];
};
