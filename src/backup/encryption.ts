import { Effect, Redacted } from "effect";
import { BackupError } from "./errors.ts";

/** A passphrase, or age keys: public ones to encrypt, and secret ones to decrypt. */
export type AgeCredentials =
  | { readonly _tag: "Passphrase"; readonly passphrase: Redacted.Redacted<string> }
  | { readonly _tag: "Keys"; readonly keys: ReadonlyArray<Redacted.Redacted<string>> };

// The library is loaded on demand, because only backups need it.
const library = Effect.promise(() => import("age-encryption"));

const AGE_HEADER = "age-encryption.org/v1\n";
const ARMOR_HEADER = "-----BEGIN AGE ENCRYPTED FILE-----";
const DAMAGED = "The file is cut short or altered.";

// The library's messages can quote a key, so none is passed on.
const attempt = <A>(message: string, run: () => A): Effect.Effect<A, BackupError> =>
  Effect.try({ try: run, catch: () => new BackupError(message) });

/** The keys of an age recipients or identity file. */
export const keysInFile = (text: string): Array<Redacted.Redacted<string>> =>
  text
    .split("\n")
    .map((line) => line.trim())
    .filter((line) => line !== "" && !line.startsWith("#"))
    .map((line) => Redacted.make(line));

export const encrypt = (
  credentials: AgeCredentials,
  plain: Redacted.Redacted<Buffer>,
): Effect.Effect<Uint8Array, BackupError> =>
  Effect.gen(function* () {
    const encrypter = new (yield* library).Encrypter();
    if (credentials._tag === "Passphrase") encrypter.setPassphrase(Redacted.value(credentials.passphrase));
    else if (credentials.keys.length === 0) return yield* new BackupError("There is no recipient.");
    else {
      yield* Effect.forEach(credentials.keys, (key, at) =>
        attempt(`Recipient ${at + 1} is not an age public key (age1...).`, () =>
          encrypter.addRecipient(Redacted.value(key)),
        ),
      );
    }
    return yield* Effect.tryPromise({
      try: () => encrypter.encrypt(Redacted.value(plain)),
      catch: () => new BackupError("A recipient's key cannot be encrypted to."),
    });
  });

/** An age file in its binary form. */
export interface AgeFile {
  readonly bytes: Uint8Array;
  readonly needs: AgeCredentials["_tag"];
}

/** Accepts both the binary and the ASCII-armored form. */
export const readAgeFile = (file: Buffer): Effect.Effect<AgeFile, BackupError> =>
  Effect.gen(function* () {
    const { armor } = yield* library;
    const armored = file.toString("latin1", 0, 100).trimStart().startsWith(ARMOR_HEADER);
    const bytes = armored ? yield* attempt(DAMAGED, () => armor.decode(file.toString())) : file;
    const start = Buffer.from(bytes.subarray(0, 100)).toString("latin1");
    if (!start.startsWith(AGE_HEADER)) {
      return yield* new BackupError("The file is not a backup: it is not encrypted with age.");
    }
    return { bytes, needs: start.startsWith(`${AGE_HEADER}-> scrypt `) ? "Passphrase" : "Keys" };
  });

/** Succeeds only if every byte of the file is as it was written. */
export const decrypt = (
  credentials: AgeCredentials,
  file: AgeFile,
): Effect.Effect<Redacted.Redacted<Buffer>, BackupError> =>
  Effect.gen(function* () {
    const decrypter = new (yield* library).Decrypter();
    if (credentials._tag === "Passphrase") decrypter.addPassphrase(Redacted.value(credentials.passphrase));
    else {
      yield* Effect.forEach(credentials.keys, (key, at) =>
        attempt(`Identity ${at + 1} is not an age secret key (AGE-SECRET-KEY-...).`, () =>
          decrypter.addIdentity(Redacted.value(key)),
        ),
      );
    }
    const wrong =
      credentials._tag === "Passphrase" ? "The passphrase is wrong" : "No identity fits this backup";
    const plain = yield* Effect.tryPromise({
      try: () => decrypter.decrypt(file.bytes),
      catch: (error) =>
        new BackupError(
          String(error).includes("no identity matched") ? `${wrong}, or the file is altered.` : DAMAGED,
        ),
    });
    return Redacted.make(Buffer.from(plain.buffer, plain.byteOffset, plain.length));
  });
