import { Clock, Effect, Either } from "effect";
import { serverTitle } from "../api/servers.ts";
import { namesOf } from "../backends/managed/names.ts";
import { timestamp } from "../runtime/conditions.ts";
import { clusterFlags, clusterLayer, durationFlag } from "./cluster.ts";
import { atMost, defineCommand, type Words } from "./command.ts";
import { CommandError } from "./errors.ts";
import { readLogs } from "./logins/kdc-logs.ts";
import { readKnown, withRestartNotes } from "./logins/known.ts";
import { asLogged, type KdcRequest } from "./logins/log-line.ts";
import { failureOf, requestsOf } from "./logins/report.ts";
import { isFailure, isNoise, seriesOf } from "./logins/series.ts";
import { linesOf, totalOf } from "./logins/text.ts";
import { outputFlag, print, progress } from "./output.ts";
import { listKdcs } from "./realm/kdcs.ts";
import { quotedName, shortName } from "./realm/names.ts";
import { headerOf, parseServerName, readServer, serverNamespaceFlag } from "./realm/server.ts";

const HOUR = 3_600_000;

const definition = {
  name: "logins",
  summary: "Show recent logins and failures from the logs of a KrbServer's KDCs, in plain words.",
  usage: "SERVER [PRINCIPAL] [flags]",
  examples: ["my-krb -n kerberos", "kerberos/my-krb etl --since 10m"],
  flags: {
    since: durationFlag("since", "How far to look back. Default: 1h."),
    namespace: serverNamespaceFlag,
    output: outputFlag,
    ...clusterFlags,
  },
  args: (words: Words) =>
    Either.flatMap(atMost(2, words), ([name, principal]) =>
      principal === ""
        ? Either.left("The principal is empty.")
        : Either.map(parseServerName(name), (server) => ({ server, principal })),
    ),
};

export const logins = defineCommand(definition, (options) =>
  Effect.gen(function* () {
    const server = yield* readServer(options.server, options.namespace);
    if (server.kind === "ExternalKdc")
      return yield* new CommandError(
        `${serverTitle(server.key)} has no log in this cluster. Its KDC's administrators have that. To try the published keytabs, run check.`,
      );
    const now = yield* Clock.currentTimeMillis;
    const since = Math.max(0, now - (options.since ?? HOUR));
    const pods = yield* listKdcs(server);
    const { kdcs, requests } = yield* readLogs(server, pods, since, now);

    const { realm } = server.spec;
    const principal = options.principal && shortName(options.principal, realm);
    const logged = principal && asLogged(principal, realm);
    const peers = `${namesOf(server.name).peers}.${server.namespace}`;
    const isWanted = (request: KdcRequest): boolean =>
      !isNoise(request, peers) && (!logged || request.client === logged || request.service === logged);
    const series = seriesOf(requests.filter(isWanted), now).toSorted((a, b) => b.last - a.last);

    const known = yield* readKnown(server, pods, series, now);
    if (logged === principal && principal && known.entries.size > 0 && !known.entries.has(principal))
      yield* progress(`The realm ${realm} has no principal ${quotedName(principal)}.`);
    const granted = (outcome: "Login" | "Ticket") =>
      series.filter((one) => one.outcome === outcome).map((one) => requestsOf(one, known));
    const [logins, tickets] = [granted("Login"), granted("Ticket")];
    const failures = yield* withRestartNotes(
      series.filter(isFailure).map((one) => failureOf(one, known)),
      known,
    );
    const totals = { failures: totalOf(failures), logins: totalOf(logins), tickets: totalOf(tickets) };
    const report = {
      ...headerOf(server),
      principal,
      since: timestamp(since),
      kdcs,
      totals,
      failures,
      logins,
      tickets,
    };
    yield* print(options.output, report, () => linesOf(report, now));
  }).pipe(Effect.provide(clusterLayer(options))),
);
