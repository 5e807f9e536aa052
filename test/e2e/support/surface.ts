// What users rely on, as lists of short facts. A later release may add facts, and must lose none.

/** The facts of a release that the current code lacks. */
export function lost(released: Iterable<string>, current: Iterable<string>): string[] {
  const present = new Set(current);
  return [...new Set(released)].filter((fact) => !present.has(fact));
}

/** Every path in a JSON value with its type, as in `.servers[].name: string`. */
export function jsonFacts(value: unknown, path = ""): string[] {
  if (value === null) return [`${path}: null`];
  if (Array.isArray(value))
    return [`${path}: array`, ...value.flatMap((item) => jsonFacts(item, `${path}[]`))];
  const fields = typeof value === "object" ? Object.entries(value) : [];
  return [
    `${path}: ${typeof value}`,
    ...fields.flatMap(([name, field]) => jsonFacts(field, `${path}.${name}`)),
  ];
}

// The values of other labels, such as an HTTP status, depend on what happened to the process.
const FIXED_LABELS = new Set(["controller", "name", "kind", "state"]);

/** Every metric in a scrape with its type, and every label. */
export function metricFacts(scrape: string): string[] {
  const types = [...scrape.matchAll(/^# TYPE (\S+) (\S+)$/gm)].map(([, name, type]) => `${name}: ${type}`);
  // Node's own metrics have samples only for the handles and the garbage collections of the moment.
  const samples = [...scrape.matchAll(/^(?!nodejs_)(\w+)\{(.*)\} /gm)];
  const labels = samples.flatMap(([, name, pairs]) =>
    [...pairs!.matchAll(/(\w+)="(?:[^"\\]|\\.)*"/g)].map(
      ([pair, label]) => `${name}{${FIXED_LABELS.has(label!) ? pair : label}}`,
    ),
  );
  return [...types, ...labels];
}
