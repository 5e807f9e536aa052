import { Either } from "effect";
import type { Secret } from "../../../kube/kind.ts";
import type { Verdict } from "../../../lifecycle/decide.ts";
import { fits } from "../../../lifecycle/passwords.ts";
import type { OwnedPrincipal } from "../../../lifecycle/state.ts";
import { carriedItem, currentItem, type Item, type ItemContext } from "../secrets/items.ts";
import { publishedOf } from "../secrets/published.ts";
import type { RecordedPrincipal } from "../secrets/record.ts";
import type { Line } from "./admit.ts";

export interface Composition extends ItemContext {
  readonly namespace: string;
  readonly verdicts: ReadonlyMap<string, Verdict>;
}

/** The principal, if this namespace may have its present keys. */
export const servable = ({ verdicts, namespace }: Composition, name: string): OwnedPrincipal | undefined => {
  const verdict = verdicts.get(name);
  return verdict?._tag === "Ours" && verdict.granted && verdict.managed.state.namespace === namespace
    ? verdict.managed
    : undefined;
};

/** A principal in the places where the Secret has it: with the KDC's keys if it may, else as it was. */
export const keptItem = (secret: Secret, recorded: RecordedPrincipal, at: Composition): Item | undefined => {
  const carried = publishedOf(at.keys, secret)?.intact ? carriedItem(secret, recorded) : undefined;
  const managed = servable(at, recorded.name);
  if (!managed) return carried;
  const { password } = carried ?? {};
  const opens = password && fits(at.keys, managed, { _tag: "Static", published: true, password });
  return currentItem(managed, recorded, opens ? password : undefined, at);
};

const distinct = (keys: ReadonlyArray<string | undefined>): ReadonlyArray<string> => [
  ...new Set(keys.filter((key) => key !== undefined)),
];

/** What one Secret is to hold: its served entries, and what it had already of principals whose entry fails. */
export const itemsOf = (
  lines: ReadonlyArray<Line>,
  failed: ReadonlySet<string>,
  at: Composition,
): ReadonlyArray<Item> => {
  const served = new Map<string, Array<Line>>();
  for (const line of lines) {
    if (Either.isRight(line.outcome)) served.set(line.name, [...(served.get(line.name) ?? []), line]);
  }
  const items = [...served].flatMap(([name, same]) => {
    const managed = servable(at, name);
    const places = {
      keytabs: distinct(same.map((line) => line.keytab)),
      passwords: distinct(same.map((line) => line.passwordKey)),
    };
    const wish = Either.getOrThrow(same[0]!.outcome);
    return managed
      ? [currentItem(managed, places, wish._tag === "Static" ? wish.password : undefined, at)]
      : [];
  });

  const { existing } = at;
  const before = existing && publishedOf(at.keys, existing);
  if (!before || failed.size === 0) return items;
  const keytabs = new Set(items.flatMap(({ recorded }) => recorded.keytabs ?? []));
  const passwords = new Set(items.flatMap(({ recorded }) => recorded.passwords ?? []));
  const isFree = (recorded: RecordedPrincipal): boolean =>
    !recorded.keytabs?.some((key) => passwords.has(key)) &&
    !recorded.passwords?.some((key) => keytabs.has(key) || passwords.has(key));
  const kept = before.record.principals
    .filter((recorded) => failed.has(recorded.name) && !served.has(recorded.name) && isFree(recorded))
    .flatMap((recorded) => keptItem(existing, recorded, at) ?? []);
  const place = new Map(lines.map((line, index) => [line.name, index]));
  const placeOf = ({ recorded }: Item): number => place.get(recorded.name) ?? lines.length;
  return [...items, ...kept].sort((a, b) => placeOf(a) - placeOf(b));
};
