import { isDeepStrictEqual } from "node:util";
import type { Entry } from "ldapts";
import type { RealmKeys } from "../../kerberos/realm-keys.ts";
import type { Refusal } from "../../realm/backend.ts";
import { type Account, type AccountWrite, type Reading, mayDisable } from "../external/admin-client.ts";
import { decodeMark } from "../external/mark.ts";
import { valuesOf } from "./attributes.ts";
import { refusal } from "./errors.ts";
import type { Holders } from "./holders.ts";
import {
  aliasesOf,
  type Domain,
  hasInstance,
  isHostName,
  isInUnit,
  looksLikeAccountName,
  termsOf,
} from "./names.ts";
import { accountOf, detailsOf, foreignAccount, markOf, versionOf } from "./reading.ts";

/** The account for a name in the unit, whoever's mark it has. It is also found after one of its names was edited. */
export const entryOf = (name: string, holders: Holders, domain: Domain): Entry | undefined =>
  termsOf(name, domain)
    .flatMap(holders)
    .find((entry) => isInUnit(entry.dn, domain) && markOf(entry) !== undefined);

export const readingOf = (name: string, holders: Holders, domain: Domain): Reading => {
  if (looksLikeAccountName(name))
    return refusal(
      "PrincipalTaken",
      "names of this form are kept for the operator's accounts. Choose another",
    );
  const entry = entryOf(name, holders, domain);
  if (entry) return { _tag: "Found", account: accountOf(name, entry, domain) };
  const [other] = termsOf(name, domain).flatMap(holders);
  return other ? { _tag: "Found", account: foreignAccount(other) } : { _tag: "Absent" };
};

// An account may edit its own encryption types, and that must not hold up a write.
const essentials = ({ enabled, service, mark, version, details }: Account) => [
  enabled,
  service,
  mark,
  version,
  details?.guid,
];

/** Whether the name is still as it was when the write was decided on. */
export const isAsExpected = (write: AccountWrite, reading: Reading): boolean =>
  write._tag === "Create"
    ? reading._tag === "Absent"
    : reading._tag === "Found" &&
      (mayDisable(write, reading.account) ||
        isDeepStrictEqual(essentials(reading.account), essentials(write.before)));

/**
 * Whether the write may give an account its name, or give it back. Nothing else is held up by another account, least
 * of all a revocation.
 */
export const takesName = (write: AccountWrite): boolean => {
  if (write._tag !== "Update") return write._tag === "Create";
  const { name, before, settings } = write;
  const { hasServiceName } = detailsOf(before);
  const gainsServiceName = settings.service && hasInstance(name) && !hasServiceName;
  return (
    settings.enabled && (!before.enabled || gainsServiceName || !!before.edits?.includes("userPrincipalName"))
  );
};

/** Why the name may not be taken. Among the operator's own accounts, the grants decide who has `host/x` and `HTTP/x`. */
export const takenRefusal = (
  name: string,
  holders: Holders,
  domain: Domain,
  keys: RealmKeys,
): Refusal | undefined => {
  const own = entryOf(name, holders, domain);
  const isOther = ({ dn }: Entry) => dn !== own?.dn;
  const holder = termsOf(name, domain).flatMap(holders).find(isOther);
  if (holder) return refusal("PrincipalTaken", `the account ${holder.dn} has that name now`);

  const isOurs = (entry: Entry) =>
    isInUnit(entry.dn, domain) &&
    valuesOf(entry, "servicePrincipalName").some((spn) =>
      decodeMark(keys, spn, { mark: markOf(entry), version: versionOf(entry) }),
    );
  const overlaps = aliasesOf(name, domain).flatMap((term) =>
    holders(term)
      .filter(isOther)
      .map((entry) => ({ entry, alias: term[1] })),
  );
  const foreign = overlaps.find(({ entry }) => !isOurs(entry));
  if (foreign) {
    const message = `the account ${foreign.entry.dn} has ${foreign.alias}, and in Active Directory a host's name also stands for its services. Choose a host name that no other account has`;
    return refusal("PrincipalTaken", message);
  }
  const service = overlaps.find(({ alias }) => !isHostName(alias, domain))?.alias;
  const message = `a domain controller gives out a host's name only before those of its services. Set service: false on the entry for ${service} until this one is ready`;
  return service === undefined ? undefined : refusal("PrincipalTaken", message);
};
