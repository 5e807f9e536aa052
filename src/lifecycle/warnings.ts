import { sameKeys } from "../kerberos/keys.ts";
import { differingSettings } from "../kerberos/settings.ts";
import { timestamp } from "../runtime/conditions.ts";
import type { Failure } from "./failure.ts";
import type { DecisionInput } from "./input.ts";
import { isInNewNamespace } from "./ownership.ts";
import { isDisabled, isPerson, type OwnedPrincipal, stateOf, versionOf } from "./state.ts";

const CUT_ACCESS = "To cut its access, set disabled: true on its entry, or add it to the server's spec.deny.";

/** The edits by hand that this change undoes, each with the supported way to get the same effect. */
const undoneEdits = (
  before: OwnedPrincipal,
  after: OwnedPrincipal,
  input: DecisionInput,
): ReadonlyArray<string> => {
  const [was, now] = [before.principal, after.principal];
  const { keyState } = before.state;
  const published = input.copies.find(
    (copy) => copy.keyState.claimedAt === keyState.claimedAt && copy.keyState.keyedAt === keyState.keyedAt,
  );
  const wasPerson = isPerson(before.state);
  const keptItsKind = wasPerson === isPerson(after.state);
  const askedAnew = differingSettings(keyState.settings, after.state.keyState.settings);
  const settings = differingSettings(was.settings, now.settings).filter(
    (field) => !askedAnew.includes(field),
  );
  const gotExpiry = settings.includes("expiresAt") && now.settings?.expiresAt === undefined;
  const edits: ReadonlyArray<readonly [happened: boolean, text: string]> = [
    [
      (!was.enabled || gotExpiry) && !isDisabled(before.state) && now.enabled,
      `was disabled or given an expiry date by hand, and is enabled again. ${CUT_ACCESS}`,
    ],
    [
      was.enabled && isDisabled(before.state) && !now.enabled,
      "was enabled by hand, and is disabled again. To enable it, list it in a Principals without disabled: true, grant it in the server's spec.grants, and take it out of spec.deny.",
    ],
    [
      keptItsKind && !wasPerson && was.passwordExpires && !now.passwordExpires,
      `had ${was.edits?.length ? `${was.edits.join(" and ")} changed` : "its password expired"} by hand, which is undone. ${CUT_ACCESS}`,
    ],
    [
      !wasPerson && was.selfService && !now.selfService,
      "had its password policy changed by hand, which is undone. Only an entry with password.type: initial may have another.",
    ],
    [
      wasPerson &&
        before.state.people !== undefined &&
        was.passwordState?.policy === undefined &&
        now.passwordState?.policy !== undefined,
      "had its password policy cleared by hand, which is undone. Change the server's spec.people, or give it another policy.",
    ],
    [
      settings.length > Number(gotExpiry),
      "had its expiry, ticket limits or ok_as_delegate changed by hand, which is undone. Set expires, tickets or okAsDelegate on its entry.",
    ],
    [
      was.service !== now.service && published?.service === now.service,
      "had allow_svr changed by hand, which is undone. Set service on its entry.",
    ],
    [
      was.pac !== now.pac && keyState.pac === now.pac && keyState.pac !== undefined,
      "had no_auth_data_required changed by hand, which is undone. Set pac on its entry.",
    ],
    [
      !wasPerson && published !== undefined && published.version !== versionOf(was) && !sameKeys(was, now),
      `had its keys changed by hand, and its Secrets get keys that work again. For new keys, change its entry's password or set the rekey annotation. ${CUT_ACCESS}`,
    ],
  ];
  return edits.flatMap(([happened, text]) => (happened ? [text] : []));
};

/** Warning events for a change to `after` that someone might not expect. */
export const warningsOf = (after: OwnedPrincipal, input: DecisionInput): ReadonlyArray<Failure> => {
  const { name, current, now } = input;
  // Repeated events are dropped, so the time makes sure that each edit is reported.
  const undone = (text: string): Failure => ({
    reason: "HandEditUndone",
    message: `The principal ${name} ${text} (${timestamp(now)})`,
  });
  const copy =
    !current && input.copies.find((one) => one.keyState.claimedAt === after.state.keyState.claimedAt);
  if (copy) {
    const keys = copy.keyState.passwordChanged ? "a new first password in" : "the keys from";
    return [undone(`was missing from the KDC, and is back with ${keys} its Secret. ${CUT_ACCESS}`)];
  }

  const state = current && stateOf(current);
  if (!state || state.keyState.claimedAt !== after.state.keyState.claimedAt) return [];
  const before = { principal: current, state };
  const warnings = undoneEdits(before, after, input).map(undone);
  if (!isInNewNamespace(before, input) || isInNewNamespace(after, input)) return warnings;
  const message = `The principal ${name} keeps the keys that it had in an earlier namespace called ${state.namespace}. If that was another team's, set the rekey annotation on its Principals.`;
  return [...warnings, { reason: "NamespaceRecreated", message }];
};
