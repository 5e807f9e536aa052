import { kadminDate, optionFor } from "../../../kerberos/mit-settings.ts";
import { type PasswordState, samePasswordState } from "../../../kerberos/password-state.ts";
import { MANAGED_POLICY, PLACEHOLDER_POLICY } from "../../../kerberos/policies.ts";
import type { Principal } from "../../../kerberos/principal.ts";
import { differingSettings } from "../../../kerberos/settings.ts";
import type { Command } from "../../pod/command.ts";

/** Takes a name with a keyless entry. Unlike a load it fails if the name exists, so a Create overwrites nothing. */
export const addPlaceholder = (fullName: string): Command => ({
  verb: "addprinc",
  words: ["-nokey", "-allow_tix", "-policy", PLACEHOLDER_POLICY, fullName],
  success: `Principal "${fullName}" created.`,
});

/** A change of the policy would set the password's expiry too, so that is always named. */
const passwordOptions = (before: PasswordState = {}, after: PasswordState = {}): Array<string> => {
  if (samePasswordState(before, after)) return [];
  const policy = after.policy === undefined ? ["-clearpolicy"] : ["-policy", after.policy];
  const setsExpiry = before.policy !== after.policy || before.expiresAt !== after.expiresAt;
  return [
    ...(before.policy === after.policy ? [] : policy),
    ...(setsExpiry ? ["-pwexpire", kadminDate(after.expiresAt)] : []),
    ...(before.mustChange === after.mustChange ? [] : [after.mustChange ? "+needchange" : "-needchange"]),
  ];
};

const options = (before: Principal, after: Principal): Array<string> => {
  const changed = (
    field: "enabled" | "service" | "selfService" | "passwordExpires" | "pac",
    on: string,
    off: string,
  ) => (before[field] === after[field] ? [] : (after[field] ? on : off).split(" "));
  const password = after.selfService ? passwordOptions(before.passwordState, after.passwordState) : [];
  const { settings = { ...before.settings, expiresAt: undefined } } = after;
  return [
    // Always sent, since a revocation goes ahead although the entry has changed since it was read.
    ...(after.enabled ? changed("enabled", "+allow_tix", "") : ["-allow_tix"]),
    ...changed("service", "+allow_svr", "-allow_svr"),
    ...changed("selfService", "-clearpolicy", `-policy ${MANAGED_POLICY}`),
    ...(password.length > 0
      ? password
      : changed("passwordExpires", "+needchange", "-needchange -pwexpire never")),
    ...(after.pac === undefined ? [] : changed("pac", "-no_auth_data_required", "+no_auth_data_required")),
    ...differingSettings(before.settings, settings).flatMap((field) => optionFor(settings, field)),
  ];
};

/** An update of everything but keys, in steps: flags, then new and changed attributes, then removed ones. */
export const modify = (fullName: string, before: Principal, after: Principal): Array<Command> => {
  const flags = options(before, after);
  const modprinc = { verb: "modprinc", words: [...flags, fullName], success: `"${fullName}" modified.` };
  return [
    ...(flags.length > 0 ? [modprinc] : []),
    ...Object.entries(after.attributes)
      .filter(([name, value]) => before.attributes[name] !== value)
      .map((pair) => ({ verb: "setstr", words: [fullName, ...pair], success: "Attribute set for" })),
    ...Object.keys(before.attributes)
      .filter((name) => !Object.hasOwn(after.attributes, name))
      .map((name) => ({ verb: "delstr", words: [fullName, name], success: "Attribute removed from" })),
  ];
};
