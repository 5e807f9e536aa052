import { isDeepStrictEqual } from "node:util";

type Schema = Record<string, any>;

const UPPER_BOUNDS = ["maximum", "maxLength", "maxItems", "maxProperties"];
const LOWER_BOUNDS = ["minimum", "minLength", "minItems", "minProperties"];
const KEPT = ["default", "nullable", "x-kubernetes-preserve-unknown-fields", "x-kubernetes-int-or-string"];

const without = (all: unknown[], some: unknown[] = []) => all.filter((one) => !some.includes(one));

function ownBreaks(old: Schema, now: Schema): string[] {
  const lostTypes = now.type ? without([old.type ?? "any"].flat(), [now.type].flat()) : [];
  const lostValues = now.enum ? without(old.enum ?? ["any value"], now.enum) : [];
  const tighter = [
    ...UPPER_BOUNDS.filter((bound) => now[bound] < (old[bound] ?? Infinity)),
    ...LOWER_BOUNDS.filter((bound) => now[bound] > (old[bound] ?? -Infinity)),
  ];
  const changed = KEPT.filter((word) => word in old && !isDeepStrictEqual(old[word], now[word]));
  const closed = now.additionalProperties === false && old.additionalProperties !== false;
  return [
    ...[...lostTypes, ...lostValues].map((one) => `no longer takes ${String(one)}`),
    ...without(now.required ?? [], old.required).map((name) => `now requires ${String(name)}`),
    ...tighter.map((bound) => `has a tighter ${bound}`),
    ...changed.map((word) => `has another ${word}`),
    ...(closed ? ["no longer takes other fields"] : []),
  ];
}

const children = (schema: Schema): Record<string, Schema> => ({
  ...Object.fromEntries(Object.entries(schema.properties ?? {}).map(([name, field]) => [`.${name}`, field])),
  ...(schema.items && { "[]": schema.items }),
  ...(typeof schema.additionalProperties === "object" && { ".*": schema.additionalProperties }),
});

/**
 * The ways in which a JSON schema refuses or changes what an older one took. Patterns and CEL rules are left
 * out, since their text does not tell whether a change allows more or less.
 */
export function schemaBreaks(old: Schema, now: Schema | undefined, path = ""): string[] {
  if (!now) return [`${path} is gone`];
  const present = children(now);
  return [
    ...ownBreaks(old, now).map((problem) => `${path || "."} ${problem}`),
    ...Object.entries(children(old)).flatMap(([step, child]) =>
      schemaBreaks(child, present[step], path + step),
    ),
  ];
}

/** Parses a schema, and puts each of its definitions in place of the references to it. */
export function parseSchema(text: string): Schema {
  const { definitions } = JSON.parse(text);
  const expand = (json: string) =>
    JSON.parse(json, (_, value) =>
      value?.$ref ? expand(JSON.stringify(definitions[value.$ref.split("/").at(-1)])) : value,
    );
  return expand(text);
}
