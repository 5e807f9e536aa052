import { meantAsMonths, rotationWarnings } from "../api/months.ts";
import { typeNumber } from "../kerberos/encryption-types.ts";
import { permittedTypes } from "../kerberos/krb5-conf.ts";
import { globMatches } from "../realm/grants.ts";
import type { Server } from "./server.ts";

export interface Warning {
  /** That of the event. */
  readonly reason: string;
  readonly message: string;
}

type Check<Spec = Server["spec"]> = (spec: Spec) => ReadonlyArray<string>;

/** Services that by default map NAME/ANY-HOST to the user NAME, who is their superuser. */
const SUPERUSERS = ["hdfs", "yarn", "mapred", "hbase", "hive", "zookeeper", "kafka"];

/** Finds grants that are valid, but give tenants more than their author is likely to intend. */
export const broadGrants: Check = ({ grants = [] }) =>
  grants.flatMap(({ principals }, at) =>
    principals.flatMap((pattern) => {
      const [first = ""] = pattern.split("/");
      const user = first.includes("*") ? SUPERUSERS.find((name) => globMatches(first, name)) : undefined;
      return user
        ? `spec.grants[${at}] has the pattern ${pattern}, whose first component is a wildcard. Hadoop, Kafka and ZooKeeper know a user by that component alone, so a tenant can become their superuser, such as ${user}. Name the services instead.`
        : [];
    }),
  );

// A ticket that lives for minutes is plausible, so maxLifetime is left out.
export const months: Check = ({ purgeAfter, tickets, defaults }) => [
  ...meantAsMonths(
    "spec.purgeAfter",
    purgeAfter,
    () => "a removed principal and its keys are soon deleted for good",
  ),
  ...meantAsMonths(
    "spec.tickets.maxRenewableLifetime",
    "maxRenewableLifetime" in tickets ? tickets.maxRenewableLifetime : undefined,
    () => "renewals end soon after a login",
  ),
  ...rotationWarnings(defaults?.rotation, "spec.defaults.rotation"),
];

export const forbiddenTypes: Check = ({ encryptionTypes, clientConfig = {} }) => {
  const permitted = permittedTypes(clientConfig);
  const usable = encryptionTypes.find((type) => permitted.has(typeNumber(type)));
  const forbidden = encryptionTypes.find((type) => !permitted.has(typeNumber(type)));
  if (!forbidden) return [];
  return [
    usable
      ? `spec.clientConfig.libdefaults permits ${usable} but not ${forbidden}, so keys rotate as in a realm with one type, and a login can fail until a pod has the new keytab. Permit both, or take ${forbidden} out of spec.encryptionTypes.`
      : `spec.clientConfig.libdefaults permits none of spec.encryptionTypes, so no key of those types logs in with the published krb5.conf. Add ${forbidden} to its permitted_enctypes and default_tkt_enctypes, or change spec.encryptionTypes.`,
  ];
};

const MAX_OF_A_KIND = 10;

/** What in a spec is accepted, but is likely to be a mistake. */
export const warningsOf =
  <Spec>(checks: ReadonlyArray<Check<Spec>>) =>
  (spec: Spec): ReadonlyArray<Warning> =>
    checks.flatMap((check) => {
      const reason = check === broadGrants ? "BroadGrant" : "LikelyMistake";
      return check(spec)
        .slice(0, MAX_OF_A_KIND)
        .map((message) => ({ reason, message }));
    });
