import { Console, Duration, Effect, Layer } from "effect";
import { Kadmin } from "../backends/managed/kadmin/kadmin.ts";
import { decrypt, readAgeFile } from "../backup/encryption.ts";
import { fetchBackup, listBackups } from "../backup/fetch.ts";
import { readInput } from "../backup/files.ts";
import { decodeBackup } from "../backup/format.ts";
import { restoreBackup } from "../backup/restore.ts";
import { clusterFlags, clusterLayer, namespaceFlag, refIn, timeoutFlag } from "./cluster.ts";
import { defineCommand, oneName } from "./command.ts";
import { decryptionCredentials, decryptionFlags } from "./credentials.ts";
import { usageError } from "./errors.ts";
import { type FlagValues, optionalFlag, switchFlag } from "./flags.ts";
import { progress } from "./output.ts";

const definition = {
  name: "restore",
  summary: "Bring a realm's database and realm Secret back from a backup.",
  usage: "SERVER (-f FILE | --latest | --from NAME | --list) [flags]",
  examples: ["my-krb -n test -f realm.age", "my-krb -n test --latest -i identity.txt"],
  flags: {
    ...clusterFlags,
    namespace: namespaceFlag,
    file: optionalFlag(["file", "f"], "FILE", "The backup, or - for standard input."),
    latest: switchFlag(["latest"], "Restore the server's latest backup, from where its spec.backup says."),
    from: optionalFlag(["from"], "NAME", "Restore the backup of this name, from the same place."),
    list: switchFlag(
      ["list"],
      "Print the names of the backups there, the newest first, and restore nothing.",
    ),
    ...decryptionFlags,
    replace: switchFlag(
      ["replace"],
      "Replace a realm that has principals. Those that are not in the backup are lost.",
    ),
    timeout: timeoutFlag("How long to wait for the primary, and afterwards for all KDCs. Default: 5m."),
  },
  args: oneName("server"),
};

type Options = FlagValues<typeof definition.flags> & { readonly name: string };

const checkSource = ({ file, latest, from, list, identities }: Options) => {
  if ([file, latest, from, list].filter(Boolean).length !== 1) {
    return usageError("Give exactly one of --file, --latest, --from and --list. See restore --help.");
  }
  return latest && identities.length === 0
    ? usageError("Scheduled backups are encrypted to a public key. Add --identity FILE.")
    : Effect.void;
};

const run = Effect.fnUntraced(function* (options: Options) {
  const server = yield* refIn(options.namespace, options.name);
  if (options.list) {
    for (const { name } of yield* listBackups(server)) yield* Console.log(name);
    return;
  }
  const bytes = options.file ? yield* readInput(options.file) : yield* fetchBackup(server, options.from);
  const file = yield* readAgeFile(bytes);
  const credentials = yield* decryptionCredentials(file, options);
  const backup = yield* decodeBackup(yield* decrypt(credentials, file));
  const { realm, principals, createdAt } = backup;
  yield* progress(`The backup of ${createdAt.toISOString()} has ${principals.size} principals of ${realm}.`);

  const timeout = Duration.decode(options.timeout ?? "5 minutes");
  yield* restoreBackup(server, backup, { replace: options.replace, timeout });
  yield* progress(`Restored the realm ${realm}.`);
});

export const restore = defineCommand(definition, (options) =>
  Effect.zipRight(
    checkSource(options),
    Effect.provide(run(options), Layer.provideMerge(Kadmin.layer, clusterLayer(options))),
  ),
);
