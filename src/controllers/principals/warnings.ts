import { rotationWarnings } from "../../api/months.ts";
import { RESET_ANNOTATION } from "../../api/names.ts";
import { resetsOf } from "../../api/resets.ts";
import type { KubeObject } from "../../kube/object.ts";
import type { OwnedResult } from "../../lifecycle/result.ts";
import type { Realm } from "../../realm/realm.ts";
import { type CheckedEntry, failureOf } from "./admit.ts";
import type { ParsedSpec } from "./spec/parse.ts";

const MAX_NAME = 255;

/** One warning for all the names that it is about. */
const about = (names: ReadonlyArray<string>, warning: (names: string) => string): ReadonlyArray<string> => {
  const [first, ...others] = new Set(names);
  if (first === undefined) return [];
  return [warning(first.slice(0, MAX_NAME) + (others.length > 0 ? ` and ${others.length} more` : ""))];
};

/** What an object asks for that is accepted, but has no effect or is likely to be a mistake. */
export const warningsOf = (
  object: KubeObject,
  { spec }: ParsedSpec,
  entries: ReadonlyArray<CheckedEntry>,
  served: ReadonlyArray<OwnedResult>,
  { ticketLifetime, renewableLifetime = Infinity }: Realm,
): ReadonlyArray<string> => {
  const namesOf = (test: (entry: CheckedEntry) => boolean | undefined) =>
    entries.filter(test).map(({ name }) => name);
  const delegating = new Set(
    served.flatMap(({ principal }) => (principal.settings?.okAsDelegate ? [principal.name] : [])),
  );
  const people = new Set(namesOf(({ password }) => password._tag === "Initial"));
  return [
    ...rotationWarnings(spec.rotation, "spec.rotation"),
    ...about(
      namesOf(
        ({ settings: { maxLifetime = 0, maxRenewableLifetime = 0 } = {} }) =>
          maxLifetime > ticketLifetime || maxRenewableLifetime > renewableLifetime,
      ),
      (names) => `The tickets of ${names} have a limit above the realm's, so the realm's applies.`,
    ),
    ...about(
      namesOf((entry) => entry.settings?.okAsDelegate && !failureOf(entry) && !delegating.has(entry.name)),
      (names) =>
        `okAsDelegate has no effect on ${names}, since another entry that shares the principal does not set it.`,
    ),
    ...about(
      [...resetsOf(object).keys()].filter((name) => !people.has(name)),
      (names) =>
        `The annotation ${RESET_ANNOTATION} has no effect on ${names}, since it resets only this object's entries with password.type: initial.`,
    ),
  ];
};
