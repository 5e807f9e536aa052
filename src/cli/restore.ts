import { Args, Command, Options } from "@effect/cli";
import { Console, Duration, Effect, Layer, type Option } from "effect";
import { Kadmin } from "../backends/managed/kadmin/kadmin.ts";
import { type AgeCredentials, type AgeFile, decrypt, readAgeFile } from "../backup/encryption.ts";
import { readInput } from "../backup/files.ts";
import { decodeBackup } from "../backup/format.ts";
import { restore as restoreBackup } from "../backup/restore.ts";
import { Kube } from "../kube/kube.ts";
import { clusterLayer, clusterOptions, namespaceOption, timeoutOption } from "./cluster.ts";
import { passphraseFile, readKeyFiles, readPassphrase } from "./credentials.ts";
import { CommandError } from "./errors.ts";

const config = {
  ...clusterOptions,
  namespace: namespaceOption,
  file: Options.text("file").pipe(
    Options.withAlias("f"),
    Options.withDescription("The backup, or - for standard input."),
  ),
  identities: Options.text("identity").pipe(
    Options.withAlias("i"),
    Options.withDescription("An age identity file, for a backup that was encrypted to a public key."),
    Options.repeated,
  ),
  passphraseFile,
  replace: Options.boolean("replace").pipe(
    Options.withDescription(
      "Replace a realm that has principals. Those that are not in the backup are lost.",
    ),
  ),
  timeout: timeoutOption("How long to wait for the primary, and afterwards for all KDCs. Default: 5m."),
  name: Args.text({ name: "server" }).pipe(Args.withDescription("The KrbServer's name.")),
};

const lockOf = (file: AgeFile, identities: ReadonlyArray<string>, passphrase: Option.Option<string>) =>
  Effect.gen(function* () {
    if (file.needs === "Passphrase") {
      return {
        _tag: "Passphrase",
        passphrase: yield* readPassphrase(passphrase, { confirm: false }),
      } satisfies AgeCredentials;
    }
    if (identities.length === 0) {
      return yield* new CommandError({
        message: "The backup is encrypted to a public key. Add --identity FILE.",
      });
    }
    return { _tag: "Keys", keys: yield* readKeyFiles(identities, "identity") } satisfies AgeCredentials;
  });

export const restore = Command.make("restore", config, (options) =>
  Effect.gen(function* () {
    const file = yield* readAgeFile(yield* readInput(options.file));
    const lock = yield* lockOf(file, options.identities, options.passphraseFile);
    const backup = yield* decodeBackup(yield* decrypt(lock, file));
    const { realm, principals, createdAt } = backup;
    yield* Console.error(
      `The backup of ${createdAt.toISOString()} has ${principals.size} principals of ${realm}.`,
    );

    yield* restoreBackup({
      server: { name: options.name, namespace: options.namespace ?? (yield* Kube).namespace },
      backup,
      replace: options.replace,
      timeout: Duration.millis(options.timeout ?? 5 * 60_000),
      report: (step) => Console.error(`${step}.`),
    });
    yield* Console.error(`Restored the realm ${realm}.`);
  }).pipe(Effect.provide(Layer.provideMerge(Kadmin.layer, clusterLayer(options)))),
).pipe(Command.withDescription("Bring a realm's database and realm Secret back from a backup."));
