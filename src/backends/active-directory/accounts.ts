import { Array as Arr, Effect, Either } from "effect";
import type { Entry, ResultCodeError } from "ldapts";
import type { RealmKeys } from "../../kerberos/realm-keys.ts";
import type { WriteResult } from "../../realm/backend.ts";
import type { AccountWrite, AdminClient, KdcError, Reading } from "../external/admin-client.ts";
import { valueOf } from "./attributes.ts";
import type { Connection } from "./connection.ts";
import { refusal, refusalOf } from "./errors.ts";
import { findHolders, type Holders } from "./holders.ts";
import { accountDn, aliasesOf, type Domain, isHostName, termsOf } from "./names.ts";
import { entryOf, isAsExpected, readingOf, takenRefusal, takesName } from "./ownership.ts";
import { accountChanges, newAccount } from "./requests.ts";

/** So many writes are under way at a time, which hides the network's delay. */
const WRITES_IN_FLIGHT = 4;

const WRITTEN: WriteResult = { _tag: "Written" };
const CONFLICT: WriteResult = { _tag: "Conflict" };

/** What the operation's own result means, given the name as it is afterwards. */
export const resultOf = (write: AccountWrite, result: WriteResult, after: Reading): WriteResult => {
  if (result._tag === "Refused")
    return after._tag === "Refused" || isAsExpected(write, after) ? result : CONFLICT;
  const edits = (after._tag === "Found" && after.account.edits) || [];
  // Called written, it would be written again at once, without end.
  return result._tag === "Written" && write._tag !== "Remove" && edits.length > 0
    ? refusal("KdcRefused", `the domain controller did not keep its ${edits.join(" and ")} as written`)
    : result;
};

/** The accounts of a domain, over a connection that is bound. */
export const makeAccounts = (connection: Connection, domain: Domain, keys: RealmKeys): AdminClient => {
  const { send } = connection;
  const termsOfAll = (names: ReadonlyArray<string>) => names.flatMap((name) => termsOf(name, domain));

  const read: AdminClient["read"] = (names) =>
    Effect.map(
      findHolders(connection, domain, termsOfAll(names)),
      (holders) => new Map(names.map((name) => [name, readingOf(name, holders, domain)])),
    );

  const written = Effect.map(
    Either.match({
      onLeft: (error: ResultCodeError) => refusalOf(error),
      onRight: (): WriteResult => WRITTEN,
    }),
  );

  /** A delete can have no condition, so the mark is compared right before it, however long the batch has taken. */
  const remove = Effect.fnUntraced(function* (entry: Entry) {
    const mark = valueOf(entry, "adminDescription")!;
    const isSame = yield* send((client) => client.compare(entry.dn, "adminDescription", mark));
    if (Either.isLeft(isSame)) return refusalOf(isSame.left);
    return isSame.right ? yield* written(send((client) => client.del(entry.dn))) : CONFLICT;
  });

  const carryOut = (write: AccountWrite, holders: Holders): Effect.Effect<WriteResult, KdcError> => {
    const { name } = write;
    const reading = readingOf(name, holders, domain);
    if (reading._tag === "Refused") return Effect.succeed(reading);
    if (!isAsExpected(write, reading)) return Effect.succeed(CONFLICT);
    const taken = takesName(write) && takenRefusal(name, holders, domain, keys);
    if (taken) return Effect.succeed(taken);
    if (write._tag === "Create")
      return written(send((client) => client.add(accountDn(name, domain), newAccount(write, domain))));
    const entry = entryOf(name, holders, domain);
    if (!entry) return Effect.succeed(CONFLICT);
    return write._tag === "Remove"
      ? remove(entry)
      : written(send((client) => client.modify(entry.dn, accountChanges(write, entry, domain))));
  };

  /** A batch costs a read before and a read after it, and one operation for each account that it makes or changes. */
  const write: AdminClient["write"] = Effect.fnUntraced(function* (writes) {
    const names = writes.map(({ name }) => name);
    const aliases = writes.filter(takesName).flatMap(({ name }) => aliasesOf(name, domain));
    const holders = yield* findHolders(connection, domain, [...termsOfAll(names), ...aliases]);
    const results = new Map<AccountWrite, WriteResult>();
    const run = (one: AccountWrite) =>
      Effect.map(carryOut(one, holders), (result) => results.set(one, result));
    // `host/x` is refused once another account has `HTTP/x`, but not the other way round.
    const [services, hosts] = Arr.partition(writes, ({ name }) => isHostName(name, domain));
    for (const some of [hosts, services]) yield* Effect.forEach(some, run, { concurrency: WRITES_IN_FLIGHT });
    const readings = yield* read(names);
    return new Map(
      writes.map((one) => {
        const reading = readings.get(one.name)!;
        return [one.name, { result: resultOf(one, results.get(one)!, reading), reading }];
      }),
    );
  });

  return { address: connection.url, read, write };
};
