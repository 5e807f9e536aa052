import { readFileSync } from "node:fs";
import { Command } from "@effect/cli";
import { Array as Arr, Effect } from "effect";
import { keyOf } from "../kube/object.ts";
import { loginsOf, type Problem, problemsOf } from "./check/plan.ts";
import { type CheckResult, checkServer } from "./check/server.ts";
import { clusterLayer } from "./cluster.ts";
import { AlreadyReported, CommandError, EXIT } from "./errors.ts";
import { counted, print } from "./output.ts";
import { scopeOf, selectionOf, selectionOptions, selectObjects, selectSecrets } from "./selection.ts";

const SCRIPT = new URL("../../templates/check.sh", import.meta.url);

const linesOfProblem = ({
  object,
  key,
  principal,
  kdcs,
  reason,
  message,
}: Problem): ReadonlyArray<string> => [
  `${reason}: ${[object, key && `key ${key}`, principal && `principal ${principal}`, kdcs && `at ${kdcs.join(" and ")}`].filter(Boolean).join(", ")}`,
  `  ${message}`,
];

const linesOf = ({ passed, failed, skipped, problems }: CheckResult): ReadonlyArray<string> => [
  ...problems.flatMap(linesOfProblem),
  `${passed} of ${counted(passed + failed, "login")} worked. ${problems.length > 0 ? counted(problems.length, "problem") : "No problems"}.`,
  ...(skipped > 0
    ? [`Not tried: ${counted(skipped, "login")} with an initial password that has been changed.`]
    : []),
];

export const check = Command.make("check", selectionOptions, (options) =>
  Effect.gen(function* () {
    const selection = yield* selectionOf(options);
    const objects = yield* selectObjects(selection);
    const secrets = yield* selectSecrets(selection, { metadataOnly: false });
    // A mistyped namespace must not pass as a healthy one.
    if (objects.length + secrets.length === 0) {
      return yield* new CommandError({ message: `There is nothing to check in ${scopeOf(selection)}.` });
    }
    const present = new Set(secrets.map(({ metadata }) => keyOf(metadata)));
    const [damage, logins] = Arr.separate(secrets.flatMap(loginsOf));
    const script = readFileSync(SCRIPT, "utf8");
    const tallies = yield* Effect.forEach(
      Object.entries(Arr.groupBy(logins, ({ server }) => server)),
      ([server, its]) => checkServer(script, server, its),
      { concurrency: 4 },
    );
    const sum = (field: "passed" | "failed" | "skipped"): number =>
      tallies.reduce((total, tally) => total + tally[field], 0);
    const problems = [
      ...objects.flatMap((object) => problemsOf(object, present)),
      ...damage,
      ...tallies.flatMap((tally) => tally.problems),
    ];
    yield* print(
      options.output,
      { passed: sum("passed"), failed: sum("failed"), skipped: sum("skipped"), problems },
      linesOf,
    );
    return yield* problems.length > 0 ? new AlreadyReported({ code: EXIT.problems }) : Effect.void;
  }).pipe(Effect.provide(clusterLayer(options))),
).pipe(Command.withDescription("Log in with each published keytab and password, at every ready KDC."));
