import { Either } from "effect";

/** A command for kadmin or kadmin.local, which exits with 0 whatever happens: only its output shows success. */
export interface Command {
  readonly verb: string;
  /** The last word must be one that cannot be left out, so that a line cut short is refused. */
  readonly words: ReadonlyArray<string>;
  readonly success: string;
}

// kadmin runs what comes after byte 8191 of a line as a new command.
const MAX_LINE_BYTES = 8000;

/** A Left says why the words cannot be sent, without repeating them. */
export const commandLine = ({
  verb,
  words,
}: Pick<Command, "verb" | "words">): Either.Either<string, string> => {
  if (words.some((word) => /[\p{Cc}\p{Cs}]/u.test(word))) return Either.left("has a control character");
  const line = [verb, ...words.map((word) => `"${word.replaceAll('"', '""')}"`)].join(" ");
  return Buffer.byteLength(line) > MAX_LINE_BYTES
    ? Either.left(`is longer than ${MAX_LINE_BYTES} bytes`)
    : Either.right(line);
};

export const NAME_EXISTS = "Principal or policy already exists";

export const remove = (fullName: string): Command => ({
  verb: "delprinc",
  words: ["-force", fullName],
  success: `Principal "${fullName}" deleted.`,
});
