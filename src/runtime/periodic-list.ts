import { Effect, Stream } from "effect";
import type { KubeError } from "../kube/errors.ts";
import { Kube, PAGE_SIZE } from "../kube/kube.ts";
import { type KubeObject, refOf } from "../kube/object.ts";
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
 * Whether a new watch delivers anything. A kind without changes may get no bookmarks either, but a watch from
 * version 0 begins with the present state, here that of one object.
 */
const watchesDeliver = <A extends KubeObject>({ kind, store, resyncMs }: ListWatch<A>) =>
  Effect.gen(function* () {
    const { namespace, name } = refOf(store.anyKey() ?? "");
    const selection = { namespace, fieldSelector: `metadata.name=${name}`, metadataOnly: true };
    const first = Stream.runHead((yield* Kube).watch(kind, { ...selection, resourceVersion: "0" }));
    return yield* Effect.isSuccess(Effect.timeout(Effect.flatten(first), resyncMs / 8));
  });

/**
 * The list that checks a watch. For a large store, its pages are spread over several resyncs, and the watch is renewed
 * at each resync so that even one without events can show that it works. On any doubt the whole list is made at once.
 */
export const makePeriodicList = <A extends KubeObject>(source: ListWatch<A>): Effect.Effect<PeriodicList> =>
  Effect.map(Effect.clock, (clock) => {
    const { store, resyncMs } = source;
    const now = (): number => clock.unsafeCurrentTimeMillis();
    const isLarge = (): boolean => store.size > SPREAD_ABOVE;
    /** When the watch was last known to work, and when the server last ended one of its requests. */
    let [heardAt, endedAt] = [now(), 0];
    /** When the last list without pauses ended. */
    let checkedAt = now();
    let hasFailed = false;

    const atOnce = Effect.onExit(scan(source, true), (exit) =>
      Effect.sync(() => {
        checkedAt = now();
        hasFailed = exit._tag === "Failure";
      }),
    );

    const pause = (isBehind: () => boolean) =>
      Effect.sleep(Math.min(resyncMs / 2, (MAX_SPREAD_MS * PAGE_SIZE) / store.size)).pipe(
        Effect.zipRight(Effect.suspend(() => (isBehind() ? Effect.fail("behind") : Effect.void))),
      );

    const isSilent = (): boolean => now() - Math.max(heardAt, checkedAt) > 1.25 * resyncMs;
    const isWanted = (): boolean =>
      now() >= Math.max(source.listWantedAt() ?? Infinity, checkedAt + resyncMs);
    const confirmQuietWatch = Effect.gen(function* () {
      const end = endedAt;
      if (end > heardAt && (yield* watchesDeliver(source))) heardAt = Math.max(heardAt, end);
    });
    const untilUrgent = Effect.repeat(Effect.delay(confirmQuietWatch, resyncMs / 4), {
      until: () => isSilent() || isWanted(),
    });

    const spread = Effect.delay(scan(source, true, pause), resyncMs).pipe(
      Effect.raceFirst(Effect.zipRight(untilUrgent, Effect.fail("urgent"))),
      Effect.orElse(() => atOnce),
    );

    return {
      heartbeat: {
        maxSeconds: () => (isLarge() ? Math.ceil(resyncMs / 1000) : undefined),
        heard: () => void (heardAt = now()),
        ended: () => void (endedAt = now()),
      },
      next: Effect.suspend(() => (isLarge() && !hasFailed ? spread : Effect.delay(atOnce, resyncMs))),
    };
  });
