import { Predicate } from "effect";

/** The tree of a value's field names, with 0 for each leaf. A list's items are keyed by their names. */
export type Fields = 0 | { readonly [name: string]: Fields };

type Named = Readonly<Record<string, unknown>> & { readonly name: string };

/** Any addition changes what these fields of a spec mean, so they are replaced and never merged. */
const ATOMIC = new Set([
  "args",
  "selector",
  "updateStrategy",
  "lifecycle",
  "startupProbe",
  "readinessProbe",
  "livenessProbe",
]);
/** Others may add items to these lists. An item has only one source, so it is replaced and never merged. */
const ATOMIC_ITEMS = new Set(["env", "volumes"]);

const isNamedList = (value: unknown): value is ReadonlyArray<Named> =>
  Array.isArray(value) &&
  value.every((item) => Predicate.isRecord(item) && typeof item["name"] === "string") &&
  new Set((value as ReadonlyArray<Named>).map(({ name }) => name)).size === value.length;

const byName = (items: ReadonlyArray<Named>): Record<string, unknown> =>
  Object.fromEntries(items.map((item) => [item.name, item]));

export const fieldsOf = (value: unknown): Fields => {
  const record = isNamedList(value) ? byName(value) : value;
  if (!Predicate.isRecord(record)) return 0;
  return Object.fromEntries(
    Object.entries(record).map(([name, inner]) => [name, ATOMIC.has(name) ? 0 : fieldsOf(inner)]),
  );
};

type Merge = (name: string, live: unknown, desired: unknown, last: Fields | undefined) => unknown;

/** Keeps the order of `live`, so that what others put first stays first. */
const mergeRecords = (
  live: Readonly<Record<string, unknown>>,
  desired: Readonly<Record<string, unknown>>,
  last: Fields | undefined,
  merge: Merge,
): Record<string, unknown> => {
  const ours = new Map(Object.entries(last || {}));
  const merged = Object.keys({ ...live, ...desired }).flatMap((name) => {
    if (Object.hasOwn(desired, name)) return [[name, merge(name, live[name], desired[name], ours.get(name))]];
    return ours.has(name) ? [] : [[name, merge(name, live[name], undefined, undefined)]];
  });
  return Object.fromEntries(merged.filter(([, value]) => value !== undefined));
};

const replace: Merge = (_, live, desired) => desired ?? live;

const mergeSpec: Merge = (name, live, desired, last) => {
  if (ATOMIC.has(name)) return desired;
  if (isNamedList(live) && isNamedList(desired)) {
    const merge: Merge = ATOMIC_ITEMS.has(name) ? replace : (_, ...item) => mergeSpec("", ...item);
    return Object.values(mergeRecords(byName(live), byName(desired), last, merge));
  }
  return Predicate.isRecord(live) && Predicate.isRecord(desired)
    ? mergeRecords(live, desired, last, mergeSpec)
    : (desired ?? live);
};

const mergeObject: Merge = (name, live, desired, last) =>
  name !== "spec" && Predicate.isRecord(live) && Predicate.isRecord(desired)
    ? mergeRecords(live, desired, last, mergeObject)
    : mergeSpec(name === "spec" ? name : "", live, desired, last);

/**
 * Returns `desired` with what others have added to `live`. A field that the operator wrote before (`last`)
 * and no longer desires is removed.
 */
export const withAdditions = (live: object, desired: object, last: Fields): object =>
  mergeObject("", live, desired, last) as object;
