import { Effect } from "effect";
import type { BackendService, PrincipalStore } from "../../../realm/backend.ts";
import { KadminError } from "../kadmin/error.ts";
import type { Session } from "../kadmin/kadmin.ts";
import { isReady, type Kdc, readyPeriodOf } from "../pods.ts";
import type { ReplicaClient } from "./client.ts";

/** A server's KDCs as they are at the moment of the call. */
export interface Kdcs {
  readonly primary: () => Kdc;
  readonly replicas: () => ReadonlyArray<Kdc>;
}

const POLL = "100 millis";
/** As in templates/scripts/common.sh. */
const MAX_LAG = "8 seconds";
// Longer than a replica that stays behind takes to go unready.
const DEADLINE = "30 seconds";

const namesOf = (members: ReadonlyArray<Kdc>): string => members.map(({ name }) => name).join(", ");

/** `onForeign` runs when an inventory finds others' changes, and when the volume is first found full. */
export const trackWrites = (
  session: Session,
  kdcs: Kdcs,
  links: ReplicaClient,
  onForeign: Effect.Effect<void>,
): PrincipalStore & Pick<BackendService, "replicated"> => {
  const turn = Effect.unsafeMakeSemaphore(1);
  const ready = () => kdcs.replicas().filter(({ pod }) => isReady(pod));
  let writes = 0;
  let isFull = false;
  let confirmed = { writes, spells: new Set<string>() };
  let behind: ReadonlyArray<Kdc> = [];

  const holds = (needed: number): boolean =>
    ready().every((replica) => confirmed.writes >= needed && confirmed.spells.has(readyPeriodOf(replica)));

  // One round serves all who wrote before it began.
  const round = Effect.gen(function* () {
    const covered = writes;
    const goal = yield* session.position;
    let asked = ready();
    while ((behind = yield* links.behind(asked, goal)).length > 0) {
      yield* Effect.sleep(POLL);
      asked = ready();
    }
    confirmed = { writes: covered, spells: new Set(asked.map(readyPeriodOf)) };
  });

  const late = () =>
    new KadminError({
      message: `${namesOf(behind) || "A replica"} is ready but has not caught up with the primary; see its log`,
    });

  const replicated = Effect.suspend(() => {
    const needed = writes;
    if (holds(needed)) return Effect.void;
    return turn
      .withPermits(1)(Effect.suspend(() => (holds(needed) ? Effect.void : round)))
      .pipe(Effect.timeoutFail({ duration: DEADLINE, onTimeout: late }));
  });

  const wrote = Effect.sync(() => writes++);
  return {
    replicated,
    principals: session.principals,
    refresh: Effect.tap(session.refresh, (names) =>
      names.length > 0 ? Effect.zipRight(wrote, onForeign) : Effect.void,
    ),
    apply: (changes) =>
      Effect.tap(Effect.ensuring(session.apply(changes), wrote), (results) => {
        const wasFull = isFull;
        isFull = [...results.values()].some(
          (result) => result._tag === "Refused" && result.reason === "VolumeFull",
        );
        return isFull && !wasFull ? onForeign : Effect.void;
      }),
  };
};

/**
 * A replica that is cut off from the primary takes it to be down, and stays ready. Only the operator sees
 * both, so it keeps such a replica out of service for as long as the primary serves. Ends with the session.
 */
export const markLaggingUnready = (session: Session, kdcs: Kdcs, links: ReplicaClient): Effect.Effect<void> =>
  Effect.gen(function* () {
    let benched: ReadonlyArray<Kdc> = [];
    const suspects = () =>
      kdcs.replicas().filter(({ name, pod }) => isReady(pod) || benched.some((one) => one.name === name));
    const primaryServes = () => isReady(kdcs.primary().pod);

    while (true) {
      const goal = primaryServes() && suspects().length > 0 ? yield* session.position : undefined;
      yield* Effect.sleep(MAX_LAG);
      const behind = goal ? yield* links.behind(suspects(), goal) : [];
      // The primary's answer shows that it has not died since its pod last reported.
      if (behind.length > 0) yield* session.position;
      const wasClear = benched.length === 0;
      benched = primaryServes() ? behind : [];
      if (wasClear && benched.length > 0) yield* Effect.logWarning(`Behind the primary: ${namesOf(benched)}`);
      yield* Effect.forEach(benched, links.bench, { concurrency: "unbounded" });
    }
  }).pipe(Effect.ignore);
