import { Console, type Effect, Either } from "effect";
import { flag, oneOf } from "./flags.ts";

export const outputFlag = flag(
  ["output", "o"],
  "text|json",
  "The format. Default: text.",
  oneOf(["text", "json"]),
  Either.right("text" as const),
);

/** Replaces control characters, so that text from a tenant cannot control an administrator's terminal. */
export const printable = (line: string): string => line.replace(/\p{Cc}/gu, "\uFFFD");

export const progress = (line: string): Effect.Effect<void> => Console.error(printable(line));

export const print = <A>(
  format: "text" | "json",
  result: A,
  linesOf: (result: A) => ReadonlyArray<string>,
): Effect.Effect<void> =>
  Console.log(
    format === "json" ? JSON.stringify(result, undefined, 2) : linesOf(result).map(printable).join("\n"),
  );

export const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;

export const table = (rows: ReadonlyArray<ReadonlyArray<string>>): ReadonlyArray<string> => {
  const widths = rows[0]?.map((_, at) => rows.reduce((width, row) => Math.max(width, row[at]!.length), 0));
  return rows.map((row) =>
    row
      .map((cell, at) => cell.padEnd(widths![at]!))
      .join("   ")
      .trimEnd(),
  );
};
