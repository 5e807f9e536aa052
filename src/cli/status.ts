import { Effect } from "effect";
import { clusterLayer } from "./cluster.ts";
import { defineCommand } from "./command.ts";
import { scopeOf } from "./errors.ts";
import { print, progress } from "./output.ts";
import { selecting, selectionOf, selectObjects, selectSecrets } from "./selection.ts";
import { reportOf, serverOf } from "./status/report.ts";
import { isForbidden, readServers } from "./status/servers.ts";
import { treeOf } from "./status/tree.ts";

const definition = {
  name: "status",
  summary: "Show servers, Principals and Secrets, with key versions, rotations and problems.",
  examples: ["-n kafka", "-A -o json"],
  ...selecting,
};

export const status = defineCommand(definition, (options) =>
  Effect.gen(function* () {
    const selection = yield* selectionOf(options);
    const objects = yield* selectObjects(selection);
    const secrets = yield* Effect.catchIf(selectSecrets(selection, { metadataOnly: true }), isForbidden, () =>
      Effect.as(progress("You may not list Secrets, so they and the key versions are left out."), []),
    );
    const report = reportOf(yield* readServers(selection, objects.map(serverOf)), objects, secrets);
    const isEmpty = report.servers.length + report.retainedSecrets.length === 0;
    yield* isEmpty && options.output === "text"
      ? progress(`There is no KrbServer or Principals in ${scopeOf(selection.namespace)}.`)
      : print(options.output, report, treeOf);
  }).pipe(Effect.provide(clusterLayer(options))),
);
