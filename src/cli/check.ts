import { FileSystem } from "@effect/platform/FileSystem";
import { Array as Arr, Clock, Effect } from "effect";
import { splitServerKey } from "../api/servers.ts";
import { templatePath } from "../kerberos/templates.ts";
import { keyOf } from "../kube/object.ts";
import { checkExternalKdc } from "./check/external-kdc.ts";
import { isMeantToWork, loginsOf, type Problem, problemsOf } from "./check/plan.ts";
import { checkServer } from "./check/server.ts";
import { checkAsTenant } from "./check/tenant.ts";
import { clusterLayer } from "./cluster.ts";
import { defineCommand } from "./command.ts";
import { AlreadyReported, CommandError, EXIT, scopeOf } from "./errors.ts";
import { optionalFlag } from "./flags.ts";
import { counted, print } from "./output.ts";
import { selecting, selectionOf, selectObjects, selectSecrets } from "./selection.ts";

const linesOfProblem = ({ object, key, principal, kdcs, reason, message }: Problem) => {
  const place = [
    object,
    key && `key ${key}`,
    principal && `principal ${principal}`,
    kdcs && `at ${kdcs.join(" and ")}`,
  ];
  return [`${reason}: ${place.filter(Boolean).join(", ")}`, `  ${message}`];
};

type CheckResult = Record<"passed" | "failed" | "skipped", number> & { problems: ReadonlyArray<Problem> };

const linesOf = ({ passed, failed, skipped, problems }: CheckResult): ReadonlyArray<string> => [
  ...problems.flatMap(linesOfProblem),
  `${passed} of ${counted(passed + failed, "login")} worked. ${problems.length > 0 ? counted(problems.length, "problem") : "No problems"}.`,
  ...(skipped > 0
    ? [`Not tried: ${counted(skipped, "login")} with an initial password that has been changed.`]
    : []),
];

const definition = {
  name: "check",
  summary: "Log in with each published keytab and password, at every ready KDC.",
  examples: ["-A", "brokers -n kafka"],
  ...selecting,
  flags: {
    ...selecting.flags,
    image: optionalFlag(
      ["image"],
      "IMAGE",
      "For a pod in the Secrets' namespace, if you may not use the server's. Default: the server's image.",
    ),
  },
};

export const check = defineCommand(definition, (options) =>
  Effect.gen(function* () {
    const selection = yield* selectionOf(options);
    const objects = yield* selectObjects(selection);
    const secrets = yield* selectSecrets(selection, { metadataOnly: false });
    // A mistyped namespace must not pass as a healthy one.
    if (objects.length + secrets.length === 0) {
      return yield* new CommandError(`There is nothing to check in ${scopeOf(selection.namespace)}.`);
    }
    const present = new Set(secrets.map(({ metadata }) => keyOf(metadata)));
    const [damage, published] = Arr.separate(secrets.flatMap(loginsOf));
    const now = yield* Clock.currentTimeMillis;
    const logins = published.filter((login) => isMeantToWork(login, now));
    const script = yield* (yield* FileSystem).readFileString(templatePath("check.sh"));
    const checked = yield* Effect.forEach(
      Object.entries(Arr.groupBy(logins, ({ server }) => server)),
      ([server, group]) =>
        Effect.map(
          splitServerKey(server).kind === "KrbServer"
            ? checkServer(script, server, group)
            : checkExternalKdc(script, server, group, { objects, secrets }),
          (result) => ({ ...result, logins: group }),
        ),
      { concurrency: 4 },
    );
    const [allowed, forbidden] = Arr.partition(checked, ({ isForbidden }) => isForbidden === true);
    const results = [
      ...allowed,
      ...(yield* checkAsTenant({ script, image: options.image, objects, secrets }, forbidden)),
    ];
    const outcomes = results.flatMap((result) => result.outcomes);
    const passed = outcomes.filter((outcome) => outcome === "Passed").length;
    const skipped = outcomes.filter((outcome) => outcome === "Skipped").length;
    const failed = outcomes.length - passed - skipped;
    const problems = [
      ...objects.flatMap((object) => problemsOf(object, present)),
      ...damage,
      ...results.flatMap((result) => result.problems),
    ];
    yield* print(options.output, { passed, failed, skipped, problems }, linesOf);
    return yield* problems.length > 0 ? new AlreadyReported({ code: EXIT.problems }) : Effect.void;
  }).pipe(Effect.provide(clusterLayer(options))),
);
