import type { GenerationKeys } from "../../../kerberos/realm-keys.ts";
import { hasLeaked } from "../../../lifecycle/generations.ts";
import { cachedStateOf, tagsIn } from "../../../lifecycle/state.ts";
import type { ClaimsService } from "../../../realm/claims.ts";
import type { IndexedRealm } from "../../../realm/realm.ts";

/** What would lose a password, a key or its record without one older generation. */
export interface Dependents {
  readonly keys: GenerationKeys;
  readonly principals: ReadonlyArray<string>;
  readonly secrets: ReadonlyArray<string>;
  /** Whether one of the principals is still wholly of this generation. */
  readonly hasPasswords?: boolean;
}

export const dependentsOf = (
  claims: Pick<ClaimsService, "secretsByGeneration">,
  { realm }: IndexedRealm,
): ReadonlyArray<Dependents> => {
  const { keys } = realm;
  if (keys.older.length === 0) return [];
  const principals = new Map(keys.older.map(({ tag }) => [tag, new Array<string>()]));
  const wholly = new Set<string | undefined>();
  const leaked = keys.older.find((one) => one.leaked);
  for (const principal of realm.backend.principals.values()) {
    const keyState = principal.unreadable ? undefined : cachedStateOf(principal)?.keyState;
    if (!keyState) continue;
    // A rekey is not over while a state with a forged tag remains.
    const tags = leaked && hasLeaked(keyState, keys) ? [leaked.tag] : tagsIn(keyState);
    wholly.add(tags[0]);
    for (const tag of new Set(tags)) principals.get(tag)?.push(principal.name);
  }
  const secrets = claims.secretsByGeneration(realm);
  return keys.older.map((one) => ({
    keys: one,
    hasPasswords: wholly.has(one.tag),
    principals: principals.get(one.tag)!.toSorted(),
    secrets: secrets.get(one.tag)!.toSorted(),
  }));
};

const SHOWN = 3;

const listed = (noun: string, names: ReadonlyArray<string>): ReadonlyArray<string> => {
  if (names.length === 0) return [];
  const more = names.length > SHOWN ? " and others" : "";
  return [`the ${noun}${names.length > 1 ? "s" : ""} ${names.slice(0, SHOWN).join(", ")}${more}`];
};

/** Empty if there are none. */
export const describeDependents = ({ principals, secrets }: Omit<Dependents, "keys">): string =>
  [...listed("principal", principals), ...listed("Secret", secrets)].join(", and ");
