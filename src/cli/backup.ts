import { Args, Command, Options } from "@effect/cli";
import { Console, Effect, Layer, Option, Redacted } from "effect";
import { Kadmin } from "../backends/managed/kadmin/kadmin.ts";
import { type AgeCredentials, encrypt } from "../backup/encryption.ts";
import { STANDARD_STREAM, writeOutput } from "../backup/files.ts";
import { encodeBackup } from "../backup/format.ts";
import { takeBackup } from "../backup/take.ts";
import { Kube } from "../kube/kube.ts";
import { clusterLayer, clusterOptions, namespaceOption } from "./cluster.ts";
import { passphraseFile, readKeyFiles, readPassphrase } from "./credentials.ts";
import { CommandError } from "./errors.ts";

const config = {
  ...clusterOptions,
  namespace: namespaceOption,
  output: Options.text("output").pipe(
    Options.withAlias("o"),
    Options.withDescription("The new file, or - for standard output."),
  ),
  recipients: Options.text("recipient").pipe(
    Options.withAlias("r"),
    Options.withDescription("Encrypt to this age public key, instead of a passphrase."),
    Options.repeated,
  ),
  recipientsFiles: Options.text("recipients-file").pipe(
    Options.withAlias("R"),
    Options.withDescription("Encrypt to the age public keys in this file."),
    Options.repeated,
  ),
  passphraseFile,
  name: Args.text({ name: "server" }).pipe(Args.withDescription("The KrbServer's name.")),
};

const lockOf = ({
  recipients,
  recipientsFiles,
  passphraseFile,
}: Command.Command.ParseConfig<typeof config>) =>
  Effect.gen(function* () {
    if (recipients.length + recipientsFiles.length === 0) {
      const passphrase = yield* readPassphrase(passphraseFile, { confirm: true });
      return { _tag: "Passphrase", passphrase } satisfies AgeCredentials;
    }
    if (Option.isSome(passphraseFile)) {
      return yield* new CommandError({
        message: "Give either a passphrase or recipients: age cannot mix them.",
      });
    }
    const keys = [
      ...recipients.map((key) => Redacted.make(key)),
      ...(yield* readKeyFiles(recipientsFiles, "recipients")),
    ];
    return { _tag: "Keys", keys } satisfies AgeCredentials;
  });

export const backup = Command.make("backup", config, (options) =>
  Effect.gen(function* () {
    const { name, output } = options;
    if (output === STANDARD_STREAM && process.stdout.isTTY) {
      return yield* new CommandError({
        message: "A backup is not text. Redirect the output, or name a file.",
      });
    }
    const lock = yield* lockOf(options);
    const taken = yield* takeBackup({ name, namespace: options.namespace ?? (yield* Kube).namespace });
    yield* writeOutput(output, yield* encrypt(lock, encodeBackup(taken)));
    yield* Console.error(`Backed up the realm ${taken.realm}, with ${taken.principals.size} principals.`);
  }).pipe(Effect.provide(Layer.provideMerge(Kadmin.layer, clusterLayer(options)))),
).pipe(Command.withDescription("Write a realm's database and realm Secret to one file, encrypted with age."));
