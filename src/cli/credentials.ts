import { Options, Prompt } from "@effect/cli";
import { Effect, Option, Redacted } from "effect";
import { keysInFile } from "../backup/encryption.ts";
import { BackupError } from "../backup/errors.ts";
import { readInput } from "../backup/files.ts";

type Secret = Redacted.Redacted<string>;

const VARIABLE = "KRB_OPERATOR_PASSPHRASE";

// No option takes the passphrase itself: arguments show in the process list and in the shell's history.
export const passphraseFile = Options.text("passphrase-file").pipe(
  Options.withDescription(
    `A file whose first line is the passphrase. Without it: $${VARIABLE}, or a prompt.`,
  ),
  Options.optional,
);

const ask = (message: string): Effect.Effect<string, BackupError, Prompt.Prompt.Environment> =>
  Effect.mapBoth(Prompt.run(Prompt.hidden({ message })), {
    onSuccess: Redacted.value,
    onFailure: () => new BackupError({ message: "No passphrase was given." }),
  });

const fromTerminal = (confirm: boolean) =>
  Effect.gen(function* () {
    if (!process.stdin.isTTY || !process.stdout.isTTY) {
      const message = `There is no terminal to ask for the passphrase. Use --passphrase-file, or set ${VARIABLE}.`;
      return yield* new BackupError({ message });
    }
    const passphrase = yield* ask("Passphrase");
    if (confirm && passphrase !== (yield* ask("The same again"))) {
      return yield* new BackupError({ message: "The two passphrases differ." });
    }
    return passphrase;
  });

export const readPassphrase = (
  file: Option.Option<string>,
  { confirm }: { readonly confirm: boolean },
): Effect.Effect<Secret, BackupError, Prompt.Prompt.Environment> =>
  Effect.gen(function* () {
    const text = Option.isSome(file)
      ? (yield* readInput(file.value, "the passphrase file")).toString().split(/\r?\n/, 1)[0]
      : (process.env[VARIABLE] ?? (yield* fromTerminal(confirm)));
    return text ? Redacted.make(text) : yield* new BackupError({ message: "The passphrase is empty." });
  });

export const readKeyFiles = (
  paths: ReadonlyArray<string>,
  kind: "identity" | "recipients",
): Effect.Effect<ReadonlyArray<Secret>, BackupError> =>
  Effect.map(
    Effect.forEach(paths, (path, at) => readInput(path, `${kind} file ${at + 1}`)),
    (files) => files.flatMap((bytes) => keysInFile(bytes.toString())),
  );
