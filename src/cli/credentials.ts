import * as Prompt from "@effect/cli/Prompt";
import { Effect, Either, Redacted } from "effect";
import { type AgeCredentials, type AgeFile, keysInFile } from "../backup/encryption.ts";
import { BackupError } from "../backup/errors.ts";
import { readInput } from "../backup/files.ts";
import { flag, type FlagValues, repeatedFlag } from "./flags.ts";

type ReadCredentials = Effect.Effect<AgeCredentials, BackupError, Prompt.Prompt.Environment>;

const VARIABLE = "KRB_OPERATOR_PASSPHRASE";

// No flag takes the passphrase itself, because arguments show in the process list and the shell's history.
const passphraseFile = flag<string | undefined>(
  ["passphrase-file"],
  "FILE",
  `A file whose first line is the passphrase. Without it: $${VARIABLE}, or a prompt.`,
  Either.right,
  Either.right(undefined),
);

export const encryptionFlags = {
  recipients: repeatedFlag(
    ["recipient", "r"],
    "KEY",
    "Encrypt to this age public key, instead of a passphrase.",
  ),
  recipientsFiles: repeatedFlag(
    ["recipients-file", "R"],
    "FILE",
    "Encrypt to the age public keys in this file.",
  ),
  passphraseFile,
};

export const decryptionFlags = {
  identities: repeatedFlag(
    ["identity", "i"],
    "FILE",
    "An age identity file, for a backup that was encrypted to a public key.",
  ),
  passphraseFile,
};

const ask = (message: string) =>
  Effect.mapBoth(Prompt.run(Prompt.hidden({ message })), {
    onSuccess: Redacted.value,
    onFailure: () => new BackupError("No passphrase was given."),
  });

const fromTerminal = (confirm: boolean) =>
  Effect.gen(function* () {
    if (!process.stdin.isTTY || !process.stdout.isTTY) {
      return yield* new BackupError(
        `There is no terminal to ask for the passphrase. Use --passphrase-file, or set ${VARIABLE}.`,
      );
    }
    const passphrase = yield* ask("Passphrase");
    const differs = confirm && passphrase !== (yield* ask("The same again"));
    return differs ? yield* new BackupError("The two passphrases differ.") : passphrase;
  });

const readPassphrase = (file: string | undefined, { confirm }: { confirm: boolean }) =>
  Effect.gen(function* () {
    const text =
      file === undefined
        ? (process.env[VARIABLE] ?? (yield* fromTerminal(confirm)))
        : (yield* readInput(file, "the passphrase file")).toString().split(/\r?\n/, 1)[0];
    if (!text) return yield* new BackupError("The passphrase is empty.");
    return { _tag: "Passphrase", passphrase: Redacted.make(text) } as const;
  });

const readKeyFiles = (paths: ReadonlyArray<string>, kind: "identity" | "recipients") =>
  Effect.map(
    Effect.forEach(paths, (path, at) => readInput(path, `${kind} file ${at + 1}`)),
    (files) => files.flatMap((bytes) => keysInFile(bytes.toString())),
  );

export const encryptionCredentials = (options: FlagValues<typeof encryptionFlags>): ReadCredentials =>
  Effect.gen(function* () {
    const { recipients, recipientsFiles, passphraseFile } = options;
    if (recipients.length + recipientsFiles.length === 0)
      return yield* readPassphrase(passphraseFile, { confirm: true });
    if (passphraseFile !== undefined)
      return yield* new BackupError("Give either a passphrase or recipients: age cannot mix them.");
    const fromFiles = yield* readKeyFiles(recipientsFiles, "recipients");
    return { _tag: "Keys", keys: [...recipients.map(Redacted.make), ...fromFiles] };
  });

export const decryptionCredentials = (
  file: AgeFile,
  { identities, passphraseFile }: FlagValues<typeof decryptionFlags>,
): ReadCredentials => {
  if (file.needs === "Passphrase") return readPassphrase(passphraseFile, { confirm: false });
  if (identities.length === 0)
    return new BackupError("The backup is encrypted to a public key. Add --identity FILE.");
  return Effect.map(readKeyFiles(identities, "identity"), (keys) => ({ _tag: "Keys", keys }));
};
