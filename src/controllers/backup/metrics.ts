import { Effect, type Scope } from "effect";
import type { StoredKrbServer } from "../../api/krb-server.ts";
import type { Cache } from "../../runtime/cache.ts";
import { scrapedGauge } from "../../telemetry/scraped-gauge.ts";

/** No metric names a server, so each has the time of the one that is furthest behind. */
export const exposeMetrics = (
  servers: Pick<Cache<StoredKrbServer>, "values">,
): Effect.Effect<void, never, Scope.Scope> => {
  const earliest = (name: string, help: string, field: "lastSuccessTime" | "nextTime") =>
    scrapedGauge(name, help, [], (gauge) => {
      const seconds = servers
        .values()
        .flatMap(({ status }) => Date.parse(status?.backup?.[field] ?? "") / 1000 || []);
      gauge.set(seconds.length > 0 ? Math.min(...seconds) : 0);
    });
  return Effect.zipRight(
    earliest(
      "krb_operator_last_backup_timestamp_seconds",
      "The last stored backup of the server that has gone longest without one, or 0.",
      "lastSuccessTime",
    ),
    earliest(
      "krb_operator_next_backup_timestamp_seconds",
      "The earliest time at which a backup is due, or 0.",
      "nextTime",
    ),
  );
};
