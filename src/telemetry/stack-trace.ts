import { readFileSync } from "node:fs";
import { SourceMap } from "node:module";
import { Option } from "effect";

/** In a built program, this module's URL is that of the whole bundle. */
const BUNDLE = import.meta.url;
const LOCATION = /(file:\S+):(\d+):(\d+)/g;
/** The bundler appends this to a function's name if another module has the same name. */
const RENAME_SUFFIX = /\$\d+(?= \(file:)/g;

// The read is synchronous because a logger is, and because the process may be about to exit.
const loadMap = Option.liftThrowable(
  () => new SourceMap(JSON.parse(readFileSync(new URL(`${BUNDLE}.map`), "utf8"))),
);

const lookUp = (map: SourceMap, line: number, column: number): string | undefined => {
  const entry = map.findEntry(line - 1, column - 1);
  if (!("originalSource" in entry)) return undefined;
  const file = entry.originalSource.replace(/^(\.\.\/)+/, "");
  return `${file}:${entry.originalLine + 1}:${entry.originalColumn + 1}`;
};

/**
 * Gives a function that replaces the bundle's locations in a stack trace with those in the source. A location that
 * it cannot look up stays as it is. Node's `--enable-source-maps` does the same, but costs an idle operator 35 MiB.
 * Here the map is read only for a location that was not seen before, and is not kept.
 */
export const makeStackMapper = (): ((stack: string) => string) => {
  const known = new Map<string, string>();
  return (stack) => {
    let map: Option.Option<SourceMap> | undefined;
    return stack
      .replace(RENAME_SUFFIX, "")
      .replace(LOCATION, (location, url: string, line: string, column: string) => {
        if (url === BUNDLE && !known.has(location)) {
          map ??= loadMap();
          known.set(location, (Option.isSome(map) && lookUp(map.value, +line, +column)) || location);
        }
        return known.get(location) ?? location;
      });
  };
};
