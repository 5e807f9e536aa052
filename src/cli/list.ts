import { Clock, Console, Effect, Either } from "effect";
import { clusterFlags, clusterLayer, durationFlag } from "./cluster.ts";
import { atMost, defineCommand, type Words } from "./command.ts";
import { usageError } from "./errors.ts";
import { flag, listFlag, oneOf, optionalFlag } from "./flags.ts";
import { listExternalKdc } from "./list/external-kdc.ts";
import { csvOf, tableOf } from "./list/formats.ts";
import { listKrbServer } from "./list/krb-server.ts";
import { selectRows } from "./list/row.ts";
import { counted, print, progress } from "./output.ts";
import { STATES } from "./realm/principal.ts";
import { headerOf, parseServerName, readServer, serverNamespaceFlag } from "./realm/server.ts";

const definition = {
  name: "list",
  summary: "List every principal of a realm, with its owner, state and key age. It fetches no key.",
  usage: "SERVER [flags]",
  examples: ["my-krb -n kerberos", "kerberos/my-krb --owner kafka --older-than 90d", "my-krb -o csv"],
  flags: {
    owners: listFlag(
      ["owner"],
      "NAMESPACE",
      "Only those of this namespace, or of NAMESPACE/OBJECT.",
      (text) =>
        /^[-a-z0-9]+(\/[-.a-z0-9]+)?$/.test(text)
          ? Either.right(text)
          : Either.left("NAMESPACE or NAMESPACE/OBJECT"),
    ),
    states: listFlag(["state"], "STATE", `Only those in this state: ${STATES.join(", ")}.`, oneOf(STATES)),
    olderThan: durationFlag("older-than", "Only those whose key is at least so old, such as 90d."),
    kdc: optionalFlag(
      ["kdc"],
      "POD",
      "The KDC to read, since each has its own lockouts. Default: the primary.",
    ),
    namespace: serverNamespaceFlag,
    output: flag(
      ["output", "o"],
      "text|json|csv",
      "The format. Default: text.",
      oneOf(["text", "json", "csv"]),
      Either.right("text" as const),
    ),
    ...clusterFlags,
  },
  args: (words: Words) =>
    Either.all({ server: Either.flatMap(atMost(1, words), ([name]) => parseServerName(name)) }),
};

export const list = defineCommand(definition, (options) =>
  Effect.gen(function* () {
    const server = yield* readServer(options.server, options.namespace);
    if (server.kind === "ExternalKdc" && options.kdc)
      return yield* usageError("--kdc is only for a KrbServer, since an ExternalKdc's KDC cannot be listed.");
    const now = yield* Clock.currentTimeMillis;
    const { rows, ...source } =
      server.kind === "KrbServer"
        ? yield* listKrbServer(server, options.kdc, now)
        : yield* listExternalKdc(server, now);
    const principals = selectRows(rows, options);
    if (principals.length === 0 && rows.length > 0)
      yield* progress(`The filters leave none of ${counted(rows.length, "principal")}.`);
    yield* options.output === "csv"
      ? Console.log(csvOf(principals))
      : print(options.output, { ...headerOf(server), ...source, principals }, () => tableOf(principals));
  }).pipe(Effect.provide(clusterLayer(options))),
);
