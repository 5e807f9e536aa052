import { Array as Arr, Effect, Either } from "effect";
import { parseName } from "../../kerberos/names.ts";
import type { RealmKeys } from "../../kerberos/realm-keys.ts";
import { refused, type Refusal } from "../../realm/backend.ts";
import type { KdcError, Reading } from "../external/admin-client.ts";
import { getAttributes, getEntry } from "./commands.ts";
import { accountOf, type Entry, parseEntry, parseMark, unfinishedExpiry } from "./entry.ts";
import { errorIn, isAbsent, refusalOf } from "./failures.ts";
import type { Session } from "./session.ts";

/** A reading, and what it was made from. An unfinished principal of ours is `Absent` and has an entry. */
export interface Observed {
  readonly reading: Reading;
  readonly entry?: Entry;
}

export const ABSENT: Observed = { reading: { _tag: "Absent" } };

/** kadmin reads a backslash or an @ in a name as syntax, and would then act on another principal. */
export const nameRefusal = (name: string, realm: string): Refusal | undefined =>
  Either.match(parseName(`${name}@${realm}`, realm), {
    onLeft: (cause) => refused(`its name ${cause}`),
    onRight: () => undefined,
  });

/** Takes one command for each name, and another for each that exists, unless `marks` has its mark. */
export const observe = (
  { run, peers }: Session,
  keys: RealmKeys,
  names: ReadonlyArray<string>,
  marks: ReadonlyMap<string, string> = new Map(),
): Effect.Effect<Map<string, Observed>, KdcError> =>
  Effect.gen(function* () {
    const observed = new Map<string, Observed>();
    const fullName = (name: string) => `${name}@${keys.realm}`;
    const notFound = (name: string, answer: string) =>
      observed.set(name, isAbsent(answer) ? ABSENT : { reading: refusalOf(answer, fullName(name), peers) });
    const found = (name: string, entry: Entry, mark: string | undefined) => {
      const isUnfinished = mark === undefined && entry.expires === unfinishedExpiry(keys, name);
      const reading: Reading = isUnfinished
        ? ABSENT.reading
        : { _tag: "Found", account: accountOf(entry, mark, peers.admin) };
      observed.set(name, { reading, entry });
    };

    const valid = names.filter((name) => {
      const reading = nameRefusal(name, keys.realm);
      if (reading) observed.set(name, { reading });
      return !reading;
    });
    const existing: Array<{ name: string; entry: Entry }> = [];
    const entries = yield* run("inventory", valid.map(fullName).map(getEntry));
    for (const [name, answer] of Arr.zip(valid, entries)) {
      const entry = parseEntry(answer);
      if (!entry) notFound(name, answer);
      else if (marks.has(name)) found(name, entry, marks.get(name));
      else existing.push({ name, entry });
    }
    const attributes = yield* run(
      "inventory",
      existing.map(({ name }) => getAttributes(fullName(name))),
    );
    for (const [{ name, entry }, answer] of Arr.zip(existing, attributes)) {
      if (errorIn(answer)) notFound(name, answer);
      else found(name, entry, parseMark(answer));
    }
    return observed;
  });
