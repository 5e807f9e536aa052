import { Array as Arr, Effect } from "effect";
import { type Entry, EqualityFilter, OrFilter } from "ldapts";
import { KdcError } from "../external/admin-client.ts";
import { ATTRIBUTES, valuesOf } from "./attributes.ts";
import { type Connection, search } from "./connection.ts";
import type { Domain, Term } from "./names.ts";

/** Enough for 100 names. It also keeps an answer below the 1,000 entries that Windows sends at most. */
const TERMS_PER_SEARCH = 400;

const keyOf = ([attribute, value]: Term): string => `${attribute} ${value.toLowerCase()}`;

const keysOf = (entry: Entry): ReadonlyArray<string> =>
  (["sAMAccountName", "userPrincipalName", "servicePrincipalName"] as const).flatMap((attribute) =>
    valuesOf(entry, attribute).map((value) => keyOf([attribute, value])),
  );

/** Every search also asks for the unit. If that was renamed or hidden, its accounts must not pass for lost or foreign. */
const entriesWith = Effect.fnUntraced(function* (
  connection: Connection,
  domain: Domain,
  terms: ReadonlyArray<Term>,
) {
  const filters = [["objectGUID", domain.unit.guid] as const, ...terms].map(
    ([attribute, value]) => new EqualityFilter({ attribute, value }),
  );
  const entries = yield* search(connection, domain.base, {
    filter: new OrFilter({ filters }),
    attributes: ATTRIBUTES,
  });
  const others = entries.filter(({ dn }) => dn.toLowerCase() !== domain.unit.dn.toLowerCase());
  if (others.length < entries.length) return others;
  const message = `${connection.url} no longer shows ${domain.unit.dn}. If it was moved or renamed, correct activeDirectory.organizationalUnit.`;
  return yield* new KdcError("KdcRefused", message);
});

/** The accounts that have a term, anywhere in the domain. */
export type Holders = (term: Term) => ReadonlyArray<Entry>;

/** Asks for all the terms in few searches, and in one if there are none. */
export const findHolders = (
  connection: Connection,
  domain: Domain,
  terms: ReadonlyArray<Term>,
): Effect.Effect<Holders, KdcError> => {
  const holders = new Map<string, ReadonlyArray<Entry>>();
  const find = (some: ReadonlyArray<Term>): Effect.Effect<void, KdcError> =>
    Effect.flatMap(entriesWith(connection, domain, some), (entries) => {
      if (some.length === 1) return Effect.sync(() => void holders.set(keyOf(some[0]!), entries));
      const found = new Map(some.map((term) => [keyOf(term), [] as Array<Entry>]));
      const unexplained = entries.filter(
        (entry) => keysOf(entry).filter((key) => found.get(key)?.push(entry)).length === 0,
      );
      // Windows also ignores accents, and sends only a part of a long list of values. Halving finds which term it was.
      if (unexplained.length > 0 && some.length > 0)
        return Effect.forEach(Arr.splitAt(some, some.length / 2), find, { discard: true });
      return Effect.sync(() => found.forEach((holding, key) => holders.set(key, holding)));
    });
  const distinct = [...new Map(terms.map((term) => [keyOf(term), term])).values()];
  const searches = distinct.length > 0 ? Arr.chunksOf(distinct, TERMS_PER_SEARCH) : [[]];
  return Effect.as(Effect.forEach(searches, find), (term: Term) => holders.get(keyOf(term))!);
};
