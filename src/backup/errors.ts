import { Data } from "effect";

/** The message is shown to the user, so it must never contain a key or a passphrase. */
export class BackupError extends Data.TaggedError("BackupError")<{ readonly message: string }> {
  constructor(message: string) {
    super({ message });
  }
}

/** A destination gave no answer at all, as opposed to a refusal. */
export class UnreachableError extends BackupError {}
