import { optionFor } from "../../kerberos/mit-settings.ts";
import { differingSettings, lowest, type PrincipalSettings, sameSettings } from "../../kerberos/settings.ts";
import type { Account, AccountWrite } from "../external/admin-client.ts";

type Field = keyof PrincipalSettings;
type Write = Exclude<AccountWrite, { readonly _tag: "Remove" }>;

const LIMITS = ["maxLifetime", "maxRenewableLifetime"] as const;

const formerOf = (write: Write): PrincipalSettings => (write._tag === "Update" && write.before.tickets) || {};
const wantedOf = (write: Write): PrincipalSettings => write.settings.tickets ?? formerOf(write);

export const changedFields = (write: Write): ReadonlyArray<Field> =>
  differingSettings(formerOf(write), wantedOf(write));

/** A restriction in the site's ACL puts its own date or limit in place of one that a modprinc does not name. */
export const ticketOptions = (write: Write, wanted = wantedOf(write)): Array<string> => {
  const limits = LIMITS.filter((field) => wanted[field] !== undefined);
  const fields = new Set<Field>(["expiresAt", ...limits, ...differingSettings(formerOf(write), wanted)]);
  return [...fields].flatMap((field) => optionFor(wanted, field));
};

/**
 * The part of an update that lifts settings, if any. It is sent before the mark, and the rest after it. So whenever a
 * write is cut short, a setting that the KDC has and the mark does not account for is an administrator's.
 */
export const liftingOptions = (write: Write): Array<string> | undefined => {
  const [former, wanted] = [formerOf(write), wantedOf(write)];
  const higher = (field: (typeof LIMITS)[number]) =>
    lowest([former[field], wanted[field]]) === former[field] ? wanted[field] : former[field];
  const tickets = {
    expiresAt: former.expiresAt,
    maxLifetime: higher("maxLifetime"),
    maxRenewableLifetime: higher("maxRenewableLifetime"),
    notForwardable: former.notForwardable && wanted.notForwardable,
    okAsDelegate: former.okAsDelegate && wanted.okAsDelegate,
  };
  return sameSettings(former, tickets) ? undefined : ticketOptions(write, tickets);
};

/** The options that the KDC did not apply, given the account afterwards. It may lower a limit. */
export const unappliedOptions = (write: Write, { tickets = {} }: Pick<Account, "tickets">): Array<string> => {
  const wanted = wantedOf(write);
  const lowered = LIMITS.filter((field) => lowest([tickets[field], wanted[field]]) === tickets[field]);
  const sent = new Set<Field>(["expiresAt", ...changedFields(write)]);
  return differingSettings(tickets, wanted)
    .filter((field) => sent.has(field) && !lowered.some((one) => one === field))
    .map((field) => optionFor(wanted, field).join(" "));
};
