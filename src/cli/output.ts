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

const UNITS = [
  ["d", 86_400_000],
  ["h", 3_600_000],
  ["m", 60_000],
] as const;

/** A span in milliseconds, rounded down to the largest unit that it has two of, such as `90m` or `41d`. */
export const spanText = (span: number): string => {
  const [unit, size] = UNITS.find(([, size]) => span >= 2 * size) ?? ["s", 1000];
  return `${Math.max(0, Math.floor(span / size))}${unit}`;
};

export const table = (rows: ReadonlyArray<ReadonlyArray<string>>): ReadonlyArray<string> => {
  const widths = rows[0]?.map((_, at) => rows.reduce((width, row) => Math.max(width, row[at]!.length), 0));
  return rows.map((row) =>
    row
      .map((cell, at) => cell.padEnd(widths![at]!))
      .join("   ")
      .trimEnd(),
  );
};
