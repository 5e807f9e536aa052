import { Effect, Layer } from "effect";
import { Kadmin } from "../backends/managed/kadmin/kadmin.ts";
import { encrypt } from "../backup/encryption.ts";
import { STANDARD_STREAM, writeOutput } from "../backup/files.ts";
import { encodeBackup } from "../backup/format.ts";
import { takeBackup } from "../backup/take.ts";
import { clusterFlags, clusterLayer, namespaceFlag, refIn } from "./cluster.ts";
import { defineCommand, oneName } from "./command.ts";
import { encryptionCredentials, encryptionFlags } from "./credentials.ts";
import { CommandError } from "./errors.ts";
import { requiredFlag } from "./flags.ts";
import { progress } from "./output.ts";

const definition = {
  name: "backup",
  summary: "Write a realm's database and realm Secret to one file, encrypted with age.",
  usage: "SERVER -o FILE [flags]",
  examples: ["my-krb -n test -o realm.age"],
  flags: {
    ...clusterFlags,
    namespace: namespaceFlag,
    output: requiredFlag(["output", "o"], "FILE", "The new file, or - for standard output."),
    ...encryptionFlags,
  },
  args: oneName("server"),
};

export const backup = defineCommand(definition, (options) =>
  Effect.gen(function* () {
    if (options.output === STANDARD_STREAM && process.stdout.isTTY)
      return yield* new CommandError("A backup is not text. Redirect the output, or name a file.");
    const credentials = yield* encryptionCredentials(options);
    const taken = yield* takeBackup(yield* refIn(options.namespace, options.name));
    yield* writeOutput(options.output, yield* encrypt(credentials, encodeBackup(taken)));
    yield* progress(`Backed up the realm ${taken.realm}, with ${taken.principals.size} principals.`);
  }).pipe(Effect.provide(Layer.provideMerge(Kadmin.layer, clusterLayer(options)))),
);
