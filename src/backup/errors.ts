import { Data } from "effect";

/** The message is shown to the user, so it must never contain a key or a passphrase. */
export class BackupError extends Data.TaggedError("BackupError")<{ readonly message: string }> {
  constructor(message: string) {
    super({ message });
  }
}
