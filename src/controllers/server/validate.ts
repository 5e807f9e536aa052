import { Either } from "effect";
import {
  decodeKrbServerSpec,
  type KrbServer,
  type KrbServerSpec,
  type StoredKrbServer,
} from "../../api/krb-server.ts";
import { reservedKeyIn } from "../../api/names.ts";
import { nameProblem } from "../../backends/managed/names.ts";
import { settingsProblem } from "../../kerberos/krb5-conf.ts";
import { globMatches } from "../../realm/grants.ts";
import { Stall } from "../../runtime/errors.ts";

const specProblem = ({
  realm,
  trusts = [],
  clientConfig = {},
  inheritedMetadata = {},
}: KrbServerSpec): string | undefined => {
  const own = trusts.findIndex((trust) => trust.realm === realm);
  if (own >= 0) return `spec.trusts[${own}].realm must be another realm than this one`;
  const reserved = reservedKeyIn(inheritedMetadata);
  if (reserved) return `spec.inheritedMetadata sets ${reserved}, which belongs to the operator`;
  const setting = settingsProblem(clientConfig);
  return setting && `spec.clientConfig.${setting}`;
};

const invalid = (problem: string): Stall => new Stall({ reason: "InvalidSpec", message: `${problem}.` });

export const decodeServer = ({ metadata, spec }: StoredKrbServer): Either.Either<KrbServer, Stall> =>
  Either.mapBoth(decodeKrbServerSpec(spec), { onLeft: invalid, onRight: (spec) => ({ metadata, spec }) });

/** Makes the checks that the schema cannot. */
export const validate = (server: KrbServer): Either.Either<KrbServer, Stall> => {
  const problem = nameProblem(server.metadata.name) ?? specProblem(server.spec);
  return problem ? Either.left(invalid(problem)) : Either.right(server);
};

/** Services that by default map NAME/ANY-HOST to the user NAME, who is their superuser. */
const SUPERUSERS = ["hdfs", "yarn", "mapred", "hbase", "hive", "zookeeper", "kafka"];
const MAX_WARNINGS = 10;

/** Finds grants that are valid, but give tenants more than their author is likely to intend. */
export const broadGrantWarnings = ({ grants = [] }: KrbServerSpec): ReadonlyArray<string> =>
  grants
    .flatMap(({ principals }, at) =>
      principals.flatMap((pattern) => {
        const [first = ""] = pattern.split("/");
        const user = first.includes("*") ? SUPERUSERS.find((name) => globMatches(first, name)) : undefined;
        return user
          ? `spec.grants[${at}] has the pattern ${pattern}, whose first component is a wildcard. Hadoop, Kafka and ZooKeeper know a user by that component alone, so a tenant can become their superuser, such as ${user}. Name the services instead.`
          : [];
      }),
    )
    .slice(0, MAX_WARNINGS);
