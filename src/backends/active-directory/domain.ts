import { Clock, Effect } from "effect";
import type { Entry } from "ldapts";
import { KdcError } from "../external/admin-client.ts";
import { valueOf, valuesOf } from "./attributes.ts";
import { type Connection, search } from "./connection.ts";
import { DELEGATE } from "./errors.ts";
import type { Domain } from "./names.ts";

/** What Windows and MIT Kerberos allow by default. */
const MAX_SKEW_SECONDS = 300;
/** LDAP_CAP_ACTIVE_DIRECTORY_PARTIAL_SECRETS_OID, which only a read-only domain controller has. */
const READ_ONLY = "1.2.840.113556.1.4.1920";

const ROOT_ATTRIBUTES = [
  "defaultNamingContext",
  "configurationNamingContext",
  "currentTime",
  "supportedCapabilities",
];

const timeOf = (generalizedTime: string): number =>
  Date.parse(generalizedTime.replace(/^(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)/, "$1-$2-$3T$4:$5:$6"));

/** Why the server with this root DSE cannot be used. */
export const rootProblem = (url: string, root: Entry, realm: string, now: number): KdcError | undefined => {
  const base = valueOf(root, "defaultNamingContext");
  if (!base)
    return new KdcError("KdcRefused", `${url} is not a domain controller. Correct activeDirectory.urls.`);
  const served = base.toUpperCase().replaceAll("DC=", "").replaceAll(",", ".");
  if (served !== realm) {
    const message = `${url} serves the realm ${served}, not ${realm}. Correct activeDirectory.urls, or make an ExternalKdc for that realm.`;
    return new KdcError("KdcRefused", message);
  }
  if (valuesOf(root, "supportedCapabilities").includes(READ_ONLY))
    return new KdcError("KdcRefused", `${url} is read-only. List a writable one in activeDirectory.urls.`);
  const skew = (timeOf(valueOf(root, "currentTime") ?? "") - now) / 1000;
  // In whole minutes, so that the status does not change with each try.
  const how = `${Math.round(Math.abs(skew) / 60)} minutes ${skew > 0 ? "ahead of" : "behind"}`;
  return Math.abs(skew) > MAX_SKEW_SECONDS
    ? new KdcError(
        "ClockSkew",
        `The clock of ${url} is ${how} the operator's, and Kerberos allows 5. Synchronize them.`,
      )
    : undefined;
};

/** Anyone may read the root DSE, so no password goes to a server that is of no use. */
export const readRoot = Effect.fnUntraced(function* (connection: Connection, realm: string) {
  const [root = { dn: "" }] = yield* search(connection, "", { scope: "base", attributes: ROOT_ATTRIBUTES });
  const problem = rootProblem(connection.url, root, realm, yield* Clock.currentTimeMillis);
  return problem ? yield* problem : root;
});

const CORRECT_UNIT =
  "Correct activeDirectory.organizationalUnit, or ask the domain's administrators to make that unit.";

/** Reads what the bind account needs of the domain, and checks that it may make users in the unit. */
export const readDomain = (
  connection: Connection,
  root: Entry,
  { realm, username, unitDn }: { readonly realm: string; readonly username: string; readonly unitDn: string },
): Effect.Effect<Domain, KdcError> =>
  Effect.gen(function* () {
    const attributes = ["distinguishedName", "objectGUID", "allowedChildClassesEffective"];
    const [unit] = yield* search(connection, unitDn, { scope: "base", attributes }, CORRECT_UNIT);
    const dn = unit && valueOf(unit, "distinguishedName");
    if (!dn || !valuesOf(unit, "allowedChildClassesEffective").includes("user"))
      return yield* new KdcError(
        "KdcAccessDenied",
        `${username} may not create users in ${unitDn}. ${DELEGATE}.`,
      );

    const settings = `CN=Directory Service,CN=Windows NT,CN=Services,${valueOf(root, "configurationNamingContext")}`;
    const remedy = "Ask the domain's administrators to let the bind account read sPNMappings there.";
    const [service] = yield* search(
      connection,
      settings,
      { scope: "base", attributes: ["sPNMappings"] },
      remedy,
    );
    if (!service)
      return yield* new KdcError("KdcAccessDenied", `${username} may not read ${settings}. ${remedy}`);
    return {
      realm,
      base: valueOf(root, "defaultNamingContext")!,
      unit: { dn, guid: unit.objectGUID as Buffer },
      spnMappings: valuesOf(service, "sPNMappings"),
    };
  });
