import { Effect } from "effect";
import { KrbServers, type StoredKrbServer } from "../api/krb-server.ts";
import type { KubeError } from "../kube/errors.ts";
import { Kube } from "../kube/kube.ts";
import { keyOf, type ObjectKey, refOf } from "../kube/object.ts";
import { clusterLayer } from "./cluster.ts";
import { defineCommand } from "./command.ts";
import { scopeOf } from "./errors.ts";
import { print, progress } from "./output.ts";
import { selecting, type Selection, selectionOf, selectObjects, selectSecrets } from "./selection.ts";
import { reportOf, serverOf, type UnreadServer } from "./status/report.ts";
import { treeOf } from "./status/tree.ts";

const isForbidden = (error: KubeError): boolean => error.status === 403;

/** Reads the namespace's KrbServers and those that its objects use. A tenant may lack the right to. */
const readServers = ({ namespace, names }: Selection, used: ReadonlyArray<ObjectKey>) =>
  Effect.gen(function* () {
    const kube = yield* Kube;
    const local =
      names.length > 0
        ? []
        : yield* Effect.catchIf(kube.list(KrbServers, { namespace }), isForbidden, () => Effect.succeed([]));
    const servers = new Map<ObjectKey, StoredKrbServer | UnreadServer>(
      local.map((server) => [keyOf(server.metadata), server]),
    );
    for (const key of used) {
      if (servers.has(key)) continue;
      const read = Effect.catchIf(kube.get(KrbServers, refOf(key)), isForbidden, () =>
        Effect.succeed("Unknown" as const),
      );
      servers.set(key, (key === "" ? undefined : yield* read) ?? "Missing");
    }
    return servers;
  });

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
