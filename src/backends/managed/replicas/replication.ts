import { Effect, Schedule } from "effect";
import type { BackendService, PrincipalStore } from "../../../realm/backend.ts";
import { kadminError } from "../kadmin/error.ts";
import type { Session } from "../kadmin/kadmin.ts";
import type { Kdc } from "../pods.ts";
import { isReady, readyPeriodOf } from "../../../servers/pods/pod.ts";
import type { ReplicaClient } from "./client.ts";

/** A server's KDCs as they are at the moment of the call. */
export interface Kdcs {
  readonly primary: () => Kdc;
  readonly replicas: () => ReadonlyArray<Kdc>;
}

/** The same as MAX_LAG_SECONDS in templates/scripts/common.sh. */
const MAX_LAG = "8 seconds";
/** Longer than a replica that stays behind takes to go unready. */
const DEADLINE = "30 seconds";

const namesOf = (kdcs: ReadonlyArray<Kdc>) => kdcs.map(({ name }) => name).join(", ");

/**
 * Counts writes, so that `replicated` asks no pod when nothing has changed. `onChange` runs when an inventory
 * finds someone else's changes, and when the volume is first found full.
 */
export const trackWrites = (
  session: Session,
  kdcs: Kdcs,
  client: ReplicaClient,
  onChange: Effect.Effect<void>,
): PrincipalStore & Pick<BackendService, "replicated"> => {
  const mutex = Effect.unsafeMakeSemaphore(1);
  const ready = () => kdcs.replicas().filter(({ pod }) => isReady(pod));
  let writes = 0;
  let isFull = false;
  let confirmed = { writes, replicas: new Set<string>() };
  let behind: ReadonlyArray<Kdc> = [];

  const isConfirmed = (needed: number) =>
    ready().every((replica) => confirmed.writes >= needed && confirmed.replicas.has(readyPeriodOf(replica)));

  const waitForReplicas = Effect.gen(function* () {
    const covered = writes;
    const goal = yield* session.position;
    const poll = Effect.gen(function* () {
      const asked = ready();
      behind = yield* client.behind(asked, goal);
      if (behind.length === 0) confirmed = { writes: covered, replicas: new Set(asked.map(readyPeriodOf)) };
    });
    yield* Effect.repeat(poll, { schedule: Schedule.spaced("100 millis"), while: () => behind.length > 0 });
  });

  const late = () =>
    kadminError(
      `${namesOf(behind) || "A replica"} is ready but has not caught up with the primary; see its log`,
    );

  // Callers queue for one wait, which confirms the writes of all who came before it began.
  const replicated = Effect.suspend(() => {
    const needed = writes;
    if (isConfirmed(needed)) return Effect.void;
    const wait = Effect.unless(waitForReplicas, () => isConfirmed(needed));
    return Effect.timeoutFail(mutex.withPermits(1)(wait), { duration: DEADLINE, onTimeout: late });
  });

  const countWrite = Effect.sync(() => writes++);
  return {
    replicated,
    principals: session.principals,
    refresh: Effect.tap(session.refresh, (names) =>
      names.length > 0 ? Effect.zipRight(countWrite, onChange) : Effect.void,
    ),
    apply: (changes) =>
      Effect.tap(Effect.ensuring(session.apply(changes), countWrite), (results) => {
        const wasFull = isFull;
        isFull = [...results.values()].some(
          (result) => result._tag === "Refused" && result.reason === "VolumeFull",
        );
        return isFull && !wasFull ? onChange : Effect.void;
      }),
  };
};

/**
 * A replica that is cut off from the primary takes it to be down, and stays ready. Only the operator sees
 * both, so it keeps such a replica out of service for as long as the primary serves. Ends with the session.
 */
export const markLaggingUnready = (
  session: Session,
  kdcs: Kdcs,
  client: ReplicaClient,
): Effect.Effect<void> =>
  Effect.gen(function* () {
    let marked: ReadonlyArray<Kdc> = [];
    const candidates = () =>
      kdcs.replicas().filter(({ name, pod }) => isReady(pod) || marked.some((one) => one.name === name));
    const primaryIsReady = () => isReady(kdcs.primary().pod);

    while (true) {
      const goal = primaryIsReady() && candidates().length > 0 ? yield* session.position : undefined;
      yield* Effect.sleep(MAX_LAG);
      const behind = goal ? yield* client.behind(candidates(), goal) : [];
      // The primary's answer shows that it has not died since its pod last reported.
      if (behind.length > 0) yield* session.position;
      const wasClear = marked.length === 0;
      marked = primaryIsReady() ? behind : [];
      if (wasClear && marked.length > 0) yield* Effect.logWarning(`Behind the primary: ${namesOf(marked)}`);
      yield* Effect.forEach(marked, (one) => client.markUnready(one, goal!), { concurrency: "unbounded" });
    }
  }).pipe(Effect.ignore);
