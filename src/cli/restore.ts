import { Duration, Effect, Layer } from "effect";
import { Kadmin } from "../backends/managed/kadmin/kadmin.ts";
import { decrypt, readAgeFile } from "../backup/encryption.ts";
import { readInput } from "../backup/files.ts";
import { decodeBackup } from "../backup/format.ts";
import { restoreBackup } from "../backup/restore.ts";
import { clusterFlags, clusterLayer, namespaceFlag, refIn, timeoutFlag } from "./cluster.ts";
import { defineCommand, oneName } from "./command.ts";
import { decryptionCredentials, decryptionFlags } from "./credentials.ts";
import { requiredFlag, switchFlag } from "./flags.ts";
import { progress } from "./output.ts";

const definition = {
  name: "restore",
  summary: "Bring a realm's database and realm Secret back from a backup.",
  usage: "SERVER -f FILE [flags]",
  examples: ["my-krb -n test -f realm.age"],
  flags: {
    ...clusterFlags,
    namespace: namespaceFlag,
    file: requiredFlag(["file", "f"], "FILE", "The backup, or - for standard input."),
    ...decryptionFlags,
    replace: switchFlag(
      ["replace"],
      "Replace a realm that has principals. Those that are not in the backup are lost.",
    ),
    timeout: timeoutFlag("How long to wait for the primary, and afterwards for all KDCs. Default: 5m."),
  },
  args: oneName("server"),
};

export const restore = defineCommand(definition, (options) =>
  Effect.gen(function* () {
    const file = yield* readAgeFile(yield* readInput(options.file));
    const credentials = yield* decryptionCredentials(file, options);
    const backup = yield* decodeBackup(yield* decrypt(credentials, file));
    const { realm, principals, createdAt } = backup;
    yield* progress(
      `The backup of ${createdAt.toISOString()} has ${principals.size} principals of ${realm}.`,
    );

    const server = yield* refIn(options.namespace, options.name);
    const timeout = Duration.decode(options.timeout ?? "5 minutes");
    yield* restoreBackup(server, backup, { replace: options.replace, timeout });
    yield* progress(`Restored the realm ${realm}.`);
  }).pipe(Effect.provide(Layer.provideMerge(Kadmin.layer, clusterLayer(options)))),
);
