import { Cause, Data, Exit, Option } from "effect";

/** Scripts depend on these: see docs/cli.md. */
export const EXIT = { failed: 1, usage: 2, problems: 3, timeout: 4, interrupted: 130 } as const;

/** Ends a command with one sentence on stderr. */
export class CommandError extends Data.TaggedError("CommandError")<{
  readonly message: string;
  /** Default: `EXIT.failed`. */
  readonly code?: number;
}> {}

/** A failure that the command has reported in its own way. */
export class AlreadyReported extends Data.TaggedError("Reported")<{ readonly code: number }> {}

export const usageError = (message: string): CommandError => new CommandError({ message, code: EXIT.usage });

export const exitCodeOf = (exit: Exit.Exit<unknown, unknown>): number => {
  if (Exit.isSuccess(exit)) return 0;
  if (Cause.isInterruptedOnly(exit.cause)) return EXIT.interrupted;
  const error = Option.getOrUndefined(Cause.failureOption(exit.cause));
  return (
    (error instanceof CommandError || error instanceof AlreadyReported ? error.code : undefined) ??
    EXIT.failed
  );
};

/** What the user is still to be told, if anything. */
export const messageOf = (cause: Cause.Cause<{ readonly message: string }>): string | undefined => {
  if (Cause.isInterruptedOnly(cause)) return undefined;
  const error = Option.getOrUndefined(Cause.failureOption(cause));
  if (error instanceof AlreadyReported) return undefined;
  const defect = Cause.squash(cause);
  const text =
    error?.message ??
    `This is a bug in krb-operator: ${defect instanceof Error ? defect.message : typeof defect}`;
  return text
    .trim()
    .replace(/\s*\n\s*/g, " ")
    .replace(/(?<![.?])$/, ".");
};
