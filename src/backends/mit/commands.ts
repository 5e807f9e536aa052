import { Redacted } from "effect";
import { typeName } from "../../kerberos/encryption-types.ts";
import { kadminDate } from "../../kerberos/mit-settings.ts";
import type { RealmKeys } from "../../kerberos/realm-keys.ts";
import type { Account, AccountSettings, AccountWrite, NewPassword } from "../external/admin-client.ts";
import { type Command, remove } from "../pod/command.ts";
import { type Entry, hasFlag, MARK_ATTRIBUTE, unfinishedExpiry } from "./entry.ts";
import { changedFields, liftingOptions, ticketOptions } from "./tickets.ts";

/** A command whose answer is parsed. */
export type Query = Pick<Command, "verb" | "words">;

export const getEntry = (fullName: string): Query => ({ verb: "getprinc", words: ["-terse", fullName] });
export const getAttributes = (fullName: string): Query => ({ verb: "getstrs", words: [fullName] });

const flagOptions = ({ enabled, service, pac }: AccountSettings): Array<string> => [
  enabled ? "+allow_tix" : "-allow_tix",
  service ? "+allow_svr" : "-allow_svr",
  ...(pac === undefined ? [] : [pac ? "-no_auth_data_required" : "+no_auth_data_required"]),
];

const passwordOptions = ({ password, types }: NewPassword): Array<string> => [
  "-e",
  types.map((type) => `${typeName(type)}:normal`).join(","),
  "-pw",
  Redacted.value(password),
];

const modify = (fullName: string, options: ReadonlyArray<string>): Command => ({
  verb: "modprinc",
  words: [...options, "-pwexpire", "never", fullName],
  success: `Principal "${fullName}" modified.`,
});

const setMark = (fullName: string, mark: string): Command => ({
  verb: "setstr",
  words: [fullName, MARK_ATTRIBUTE, mark],
  success: `Attribute set for principal "${fullName}".`,
});

/** What an account has otherwise than a write of these settings leaves it. */
export const differences = (
  account: Account,
  { enabled, service, pac = account.pac }: AccountSettings,
): Array<string> => [
  ...(account.enabled === enabled ? [] : [enabled ? "+allow_tix" : "-allow_tix"]),
  ...(account.service === service ? [] : [service ? "+allow_svr" : "-allow_svr"]),
  ...(account.pac === pac ? [] : [pac ? "-no_auth_data_required" : "+no_auth_data_required"]),
  ...(account.passwordExpires ? ["-needchange -pwexpire never"] : []),
];

/**
 * The steps of a write, of which each is sent only after the one before has succeeded. `entry` is what the KDC
 * has just shown. For a `Create` that can only be an unfinished principal of ours, which is made anew.
 */
export const stepsOf = (
  write: AccountWrite,
  entry: Entry | undefined,
  keys: RealmKeys,
  policy: string | undefined,
): Array<Command> => {
  const fullName = `${write.name}@${keys.realm}`;
  if (write._tag === "Remove") return [remove(fullName)];
  const { settings } = write;
  const finish = modify(fullName, [...flagOptions(settings), "-needchange", ...ticketOptions(write)]);
  if (write._tag === "Create") {
    const words = [
      ...(policy ? ["-policy", policy] : []),
      "+requires_preauth",
      "-expire",
      kadminDate(1000 * unfinishedExpiry(keys, write.name)),
      ...passwordOptions(write.password),
      fullName,
    ];
    const add = { verb: "addprinc", words, success: `Principal "${fullName}" created.` };
    return [...(entry ? [remove(fullName)] : []), add, setMark(fullName, settings.mark), finish];
  }
  const { before, password } = write;
  const disables = !settings.enabled && !hasFlag(entry!, "disallowAllTickets");
  const changePassword = password && {
    verb: "cpw",
    words: [...passwordOptions(password), fullName],
    success: `Password for "${fullName}" changed.`,
  };
  // A policy's maximum life gives each new password an expiry, which the last step clears.
  const finishes =
    password ||
    changedFields(write).length > 0 ||
    differences(disables ? { ...before, enabled: false } : before, settings).length > 0;
  const lifting = liftingOptions(write);
  return [
    ...(disables ? [modify(fullName, ["-allow_tix", ...ticketOptions(write, before.tickets ?? {})])] : []),
    ...(lifting ? [modify(fullName, lifting)] : []),
    ...(before.mark === settings.mark ? [] : [setMark(fullName, settings.mark)]),
    ...(changePassword ? [changePassword] : []),
    ...(finishes ? [finish] : []),
  ];
};
