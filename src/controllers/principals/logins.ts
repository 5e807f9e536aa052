import { Clock, Effect } from "effect";
import type { ConvergeResult } from "../../realm/principal-writer.ts";
import type { IndexedRealm } from "../../realm/realm.ts";
import { type CheckedEntry, failureOf, withFailure } from "./admit.ts";

/** A pass may be cut short between a Secret and the status, so a key this young is checked even if its object is Ready. */
const RECENT_MS = 600_000;

interface Served extends Pick<ConvergeResult, "results"> {
  readonly handle: IndexedRealm;
  readonly entries: ReadonlyArray<CheckedEntry>;
}

/** Where the KDC makes the keys, only a login shows that a keytab works. Its Secret is written either way. */
export const withLoginFailures = (
  { entries, results, handle }: Served,
  checksAll: boolean,
): Effect.Effect<ReadonlyArray<CheckedEntry>> => {
  const { checkLogins } = handle.realm;
  if (!checkLogins) return Effect.succeed(entries);
  return Effect.gen(function* () {
    const since = (yield* Clock.currentTimeMillis) - RECENT_MS;
    const isDue = (entry: CheckedEntry): boolean => {
      const result = results.get(entry.name);
      return (
        !failureOf(entry) && result?._tag === "Owned" && (checksAll || result.state.keyState.keyedAt > since)
      );
    };
    const failures = yield* checkLogins([...new Set(entries.filter(isDue).map(({ name }) => name))]);
    return entries.map((entry) => withFailure(entry, failures.get(entry.name)));
  });
};
