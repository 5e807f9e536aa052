import { Clock, Effect } from "effect";
import type { Refusal } from "../../realm/backend.ts";
import type { AdminClient, Reading } from "./admin-client.ts";

/** Domain controllers of one site replicate within a minute, and those of two sites at best this often. */
const REPLICATION_MS = 15 * 60_000;
/** For a creation that got no answer, and so may not have happened. */
const UNANSWERED_MS = 60_000;

export const NOT_REPLICATED = "NotReplicated";

const notReplicated = (address: string): Refusal => ({
  _tag: "Refused",
  reason: NOT_REPLICATED,
  message: `it was sent to ${address}, and has not yet reached the server that the operator uses now`,
});

type Calls = Pick<AdminClient, "read" | "write">;

/**
 * After a failover, a new account may not have reached the next domain controller. Making it there again would leave
 * the domain with two, so for a while it reads as refused in place of absent.
 */
export const awaitingReplication = (client: Calls, address: () => string | undefined): Calls => {
  const made = new Map<string, { readonly address: string; readonly until: number }>();

  const seen = (name: string, reading: Reading, now: number): Reading => {
    const creation = made.get(name);
    const isOnItsWay =
      reading._tag === "Absent" && creation && creation.until > now && creation.address !== address();
    return isOnItsWay ? notReplicated(creation.address) : reading;
  };

  return {
    read: (names) =>
      Effect.zipWith(
        client.read(names),
        Clock.currentTimeMillis,
        (readings, now) => new Map([...readings].map(([name, reading]) => [name, seen(name, reading, now)])),
      ),

    write: Effect.fnUntraced(function* (writes) {
      const note = (name: string, until: number): void => {
        const at = address();
        made.delete(name);
        if (at !== undefined) made.set(name, { address: at, until });
      };
      const startedAt = yield* Clock.currentTimeMillis;
      for (const [name, { until }] of made) if (until <= startedAt) made.delete(name);
      for (const { _tag, name } of writes) if (_tag === "Create") note(name, startedAt + UNANSWERED_MS);

      const outcomes = yield* client.write(writes);
      const now = yield* Clock.currentTimeMillis;
      for (const { _tag, name } of writes) {
        const isWritten = outcomes.get(name)?.result._tag === "Written";
        if (_tag === "Create" && isWritten) note(name, now + REPLICATION_MS);
        else if (_tag === "Create" || (_tag === "Remove" && isWritten)) made.delete(name);
      }
      return new Map(
        [...outcomes].map(([name, outcome]) => [
          name,
          { ...outcome, reading: seen(name, outcome.reading, now) },
        ]),
      );
    }),
  };
};
