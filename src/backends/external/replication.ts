import { Clock, Effect } from "effect";
import type { Refusal } from "../../realm/backend.ts";
import type { AdminClient, Reading } from "./admin-client.ts";

/** Domain controllers of one site replicate within a minute, and those of two sites at best this often. */
const REPLICATION_MS = 15 * 60_000;

export const NOT_REPLICATED = "NotReplicated";

const notReplicated = (address: string): Refusal => ({
  _tag: "Refused",
  reason: NOT_REPLICATED,
  message: `it was made at ${address}, and has not yet reached the server that the operator uses now`,
});

type Calls = Pick<AdminClient, "read" | "write">;

/**
 * After a failover, a new account may not have reached the next domain controller. Making it there again would leave
 * the domain with two, so for a while it reads as refused in place of absent.
 */
export const awaitingReplication = (client: Calls, address: () => string | undefined): Calls => {
  /** The oldest first. */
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

    write: (writes) =>
      Effect.zipWith(client.write(writes), Clock.currentTimeMillis, (outcomes, now) => {
        for (const [name, { until }] of made) {
          if (until > now) break;
          made.delete(name);
        }
        const at = address();
        for (const { _tag, name } of writes) {
          if (_tag === "Update" || outcomes.get(name)?.result._tag !== "Written") continue;
          made.delete(name);
          if (_tag === "Create" && at !== undefined)
            made.set(name, { address: at, until: now + REPLICATION_MS });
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
