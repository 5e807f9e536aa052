import { Cause, Layer, Logger, LogLevel } from "effect";
import { type DestinationStream, type Level, pino } from "pino";
import { makeStackMapper } from "./stack-trace.ts";

export const LOG_LEVELS = ["debug", "info", "warn", "error"] as const;
export type LogLevelName = (typeof LOG_LEVELS)[number];

const MINIMUM = { debug: LogLevel.Debug, info: LogLevel.Info, warn: LogLevel.Warning, error: LogLevel.Error };
const PINO: Partial<Record<LogLevel.Literal, Level>> = {
  Info: "info",
  Warning: "warn",
  Error: "error",
  Fatal: "fatal",
};

/** An object may contain a key or a password, so none is ever printed. */
const plain = (value: unknown): unknown => {
  if (value instanceof Error) return `${value.name}: ${value.message}`;
  if (Array.isArray(value)) return value.map(plain);
  return (typeof value === "object" && value !== null) || typeof value === "function" ? "[object]" : value;
};

const describe = (cause: Cause.Cause<unknown>): string =>
  [...Cause.failures(cause), ...Cause.defects(cause)]
    .map((error) => (error instanceof Error && error.stack ? error.stack : String(plain(error))))
    .join("\n");

/** Sends Effect's logs to stdout as pino JSON, with annotations as fields. */
export const loggerLayer = (level: LogLevelName, destination?: DestinationStream): Layer.Layer<never> => {
  const formatters = { level: (label: string) => ({ level: label }) };
  const output = pino(
    { level: "debug", base: null, timestamp: pino.stdTimeFunctions.isoTime, formatters },
    destination,
  );
  const mapStack = makeStackMapper();
  const logger = Logger.make(({ logLevel, message, annotations, cause }) => {
    const fields: Record<string, unknown> = {};
    for (const [name, value] of annotations) fields[name] = plain(value);
    if (!Cause.isEmpty(cause)) fields["error"] = mapStack(describe(cause));
    output[PINO[logLevel._tag] ?? "debug"](fields, [message].flat().map(plain).join(" "));
  });
  return Layer.merge(Logger.replace(Logger.defaultLogger, logger), Logger.minimumLogLevel(MINIMUM[level]));
};
