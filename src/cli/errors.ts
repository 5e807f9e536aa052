import { Cause, Data, Exit, Option } from "effect";
import type { Ref } from "../kube/object.ts";
import { makeStackMapper } from "../telemetry/stack-trace.ts";

/** Users' scripts depend on these exit codes. */
export const EXIT = { failed: 1, usage: 2, problems: 3, timeout: 4, interrupted: 130 } as const;

/** Ends a command with one sentence on stderr. */
export class CommandError extends Data.TaggedError("CommandError")<{ message: string; code: number }> {
  constructor(message: string, code: number = EXIT.failed) {
    super({ message, code });
  }
}

/** Ends a command that has already printed or logged its failure. */
export class AlreadyReported extends Data.TaggedError("AlreadyReported")<{ readonly code: number }> {}

export const usageError = (message: string): CommandError => new CommandError(message, EXIT.usage);

export const scopeOf = (namespace?: string): string =>
  namespace ? `namespace ${namespace}` : "any namespace";

export const notFound = (kind: string, { name, namespace }: Ref): CommandError =>
  new CommandError(`There is no ${kind} ${name} in ${scopeOf(namespace)}.`);

export const exitCodeOf = (exit: Exit.Exit<unknown, unknown>): number => {
  if (Exit.isSuccess(exit)) return 0;
  if (Cause.isInterruptedOnly(exit.cause)) return EXIT.interrupted;
  const error = Option.getOrUndefined(Cause.failureOption(exit.cause));
  return error instanceof CommandError || error instanceof AlreadyReported ? error.code : EXIT.failed;
};

/** The failure as one line for stderr. There is none for a signal, or if it was already reported. */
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

/** The frames of a defect's stack, with their places in the source. An expected failure has none. */
export const stackOf = (cause: Cause.Cause<unknown>): ReadonlyArray<string> => {
  const error = Cause.squash(cause);
  if (Cause.isFailure(cause) || !(error instanceof Error)) return [];
  return makeStackMapper()(error.stack ?? "").match(/^ +at .*/gm) ?? [];
};
