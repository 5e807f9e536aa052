import { Effect } from "effect";
import type { KubeError } from "../kube/errors.ts";
import { type Kube, PAGE_SIZE } from "../kube/kube.ts";
import type { KubeObject } from "../kube/object.ts";
import { type ListWatch, scan, type Scan } from "./scan.ts";
import type { Heartbeat } from "./watcher.ts";

/** Up to this many objects, a whole list at each resync costs little. */
const SPREAD_ABOVE = 2000;
/** The API server keeps what the later pages of a list need for at least five minutes. */
const MAX_SPREAD_MS = 240_000;

export interface PeriodicList {
  /** For the watch that the list checks. */
  readonly heartbeat: Heartbeat;
  /** Waits until the next list of metadata is due, and makes it. */
  readonly next: Effect.Effect<Scan, KubeError, Kube>;
}

/**
 * The list that checks a watch. For a large store, its pages are spread over several resyncs, and the watch is renewed
 * at each resync so that even one without events shows that it works. On any doubt the whole list is made at once, so
 * a silent watch is found as soon as it is for a small store.
 */
export const makePeriodicList = <A extends KubeObject>(source: ListWatch<A>): Effect.Effect<PeriodicList> =>
  Effect.map(Effect.clock, (clock) => {
    const { store, resyncMs } = source;
    const now = (): number => clock.unsafeCurrentTimeMillis();
    const isLarge = (): boolean => store.size > SPREAD_ABOVE;
    /** When the watch last showed that it works, and when the last list without pauses ended. */
    let [heardAt, listedAt] = [now(), now()];
    let hasFailed = false;

    const atOnce = Effect.onExit(scan(source, true), (exit) =>
      Effect.sync(() => {
        listedAt = now();
        hasFailed = exit._tag === "Failure";
      }),
    );

    const pause = (isBehind: () => boolean) =>
      Effect.sleep(Math.min(resyncMs / 2, (MAX_SPREAD_MS * PAGE_SIZE) / store.size)).pipe(
        Effect.zipRight(Effect.suspend(() => (isBehind() ? Effect.fail("behind") : Effect.void))),
      );

    const isSilent = (): boolean => now() - Math.max(heardAt, listedAt) > 1.25 * resyncMs;
    const isWanted = (): boolean => now() >= Math.max(source.listWantedAt() ?? Infinity, listedAt + resyncMs);
    const untilUrgent = Effect.repeat(Effect.sleep(resyncMs / 4), { until: () => isSilent() || isWanted() });

    const spread = Effect.delay(scan(source, true, pause), resyncMs).pipe(
      Effect.raceFirst(Effect.zipRight(untilUrgent, Effect.fail("urgent"))),
      Effect.orElse(() => atOnce),
    );

    return {
      heartbeat: {
        maxSeconds: () => (isLarge() ? Math.ceil(resyncMs / 1000) : undefined),
        heard: () => void (heardAt = now()),
      },
      next: Effect.suspend(() => (isLarge() && !hasFailed ? spread : Effect.delay(atOnce, resyncMs))),
    };
  });
