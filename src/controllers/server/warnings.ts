import type { KrbServerSpec } from "../../api/krb-server.ts";
import { globMatches } from "../../realm/grants.ts";

/** Services that by default map NAME/ANY-HOST to the user NAME, who is their superuser. */
const SUPERUSERS = ["hdfs", "yarn", "mapred", "hbase", "hive", "zookeeper", "kafka"];
const MAX_WARNINGS = 10;

/** What a spec may say, but hardly means. */
export const warningsOf = ({ grants = [] }: KrbServerSpec): ReadonlyArray<string> =>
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
