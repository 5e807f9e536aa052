import { Data } from "effect";

/** The message is for the person at the terminal. It never holds a key or a passphrase. */
export class BackupError extends Data.TaggedError("BackupError")<{ readonly message: string }> {}
