import { Clock, Data, Effect, FiberMap, Option, RcMap, Stream, SubscriptionRef } from "effect";
import { Kadmin, type ReadOnlySession, type Target } from "../../../backends/managed/kadmin/kadmin.ts";
import { MAX_REPLICAS } from "../../../backends/managed/names.ts";
import { type Kdc, realmIdOf, targetOf } from "../../../backends/managed/pods.ts";
import { keyOf, type KubeObject, type ObjectKey } from "../../../kube/object.ts";
import { Wait } from "../../../runtime/errors.ts";
import { isReady } from "../../../servers/pods/pod.ts";
import { Caches, primaryOf, replicasOf } from "../caches.ts";
import { PrimarySessions } from "../database/sessions.ts";
import { Requeues } from "../requeues.ts";
import type { Observation, Witness } from "./decide.ts";

const INTERVAL = "2 seconds";
const PRIMARY_TIMEOUT = "3 seconds";
/** A replica takes up to 4 s to give up on the primary. */
const WITNESS_TIMEOUT = "6 seconds";

interface Watched {
  readonly uid: string | undefined;
  readonly after: number;
  readonly latest: SubscriptionRef.SubscriptionRef<Observation | undefined>;
}

const make = Effect.gen(function* () {
  const [kadmin, { owned }, sessions, requeues] = yield* Effect.all([
    Kadmin,
    Caches,
    PrimarySessions,
    Requeues,
  ]);
  const fibers = yield* FiberMap.make<ObjectKey>();
  const watched = new Map<ObjectKey, Watched>();
  const connections = yield* RcMap.make({
    // The UID keeps a connection to a pod that is gone from being used for its successor.
    lookup: (target: Target & { readonly uid: string | undefined }) => kadmin.openReadOnly(target),
    idleTimeToLive: "10 seconds",
  });

  /** Undefined if the pod does not answer in time. */
  const ask = <A, E>(
    kdc: Kdc,
    timeout: `${number} seconds`,
    request: (session: ReadOnlySession) => Effect.Effect<A, E>,
  ) => {
    const target = targetOf(kdc);
    if (!target) return Effect.succeed(undefined);
    const key = Data.struct({ ...target, uid: kdc.pod?.metadata.uid });
    return RcMap.get(connections, key).pipe(
      Effect.flatMap(request),
      Effect.scoped,
      Effect.timeout(timeout),
      Effect.catchAllCause(() => Effect.as(RcMap.invalidate(connections, key), undefined)),
    );
  };

  const askReplica = (kdc: Kdc) =>
    ask(kdc, WITNESS_TIMEOUT, (session) =>
      Effect.map(
        Effect.all([session.reachesPrimary, session.freshness, session.position]),
        ([reachesPrimary, freshness, { time }]): Witness => ({
          kdc,
          reachesPrimary,
          freshness,
          updatedAt: time / 1000,
        }),
      ),
    );

  const look = Effect.fnUntraced(function* (server: KubeObject, after: number) {
    const primary = primaryOf(owned, server);
    const volume = yield* ask(primary, PRIMARY_TIMEOUT, (session) => session.confirmPrimary(after));
    if (volume && isReady(primary.pod)) return { state: "Up", witnesses: [] } as const;
    // It may be the only copy of that realm, and the status says what to do about it.
    if (volume?._tag === "Filled" && volume.realmId !== realmIdOf(primary.pod))
      return { state: "Unknown", witnesses: [] } as const;

    const ready = replicasOf(owned, server, MAX_REPLICAS).filter(({ pod }) => isReady(pod));
    const answers = yield* Effect.forEach(ready, askReplica, { concurrency: "unbounded" });
    const witnesses = answers.filter((answer) => answer !== undefined);
    const isCutOff =
      !volume && witnesses.length > 0 && !witnesses.some(({ reachesPrimary }) => reachesPrimary);
    const unreachablePod = isCutOff && targetOf(primary) ? primary.pod?.metadata.uid : undefined;
    return {
      state: isCutOff || !isReady(primary.pod) ? "Down" : "Unknown",
      witnesses,
      unreachablePod,
    } as const;
  });

  const observe = Effect.fnUntraced(function* (server: KubeObject, { after, latest }: Watched) {
    const key = keyOf(server.metadata);
    const began = yield* Clock.currentTimeMillis;
    const found = yield* look(server, after);
    const [before, at] = [yield* latest, yield* Clock.currentTimeMillis];
    const isSame = before?.state === found.state;
    const since = isSame ? before.since : began;
    const wasNeverUp = found.state === "Down" && (before?.wasNeverUp ?? true);
    yield* SubscriptionRef.set(latest, { ...found, since, at, wasNeverUp });
    const hasJustProvedItself = isSame && before.at < since + after && at >= since + after;
    if (!isSame || found.state === "Down" || hasJustProvedItself) yield* requeues.now(key);
  });

  const stop = (key: ObjectKey): Effect.Effect<void> =>
    Effect.suspend(() => (watched.delete(key) ? FiberMap.remove(fibers, key) : Effect.void));

  return {
    stop,

    /** Starts to watch the server's primary unless it does already. Undefined until the first look has ended. */
    watch: Effect.fnUntraced(function* (server: KubeObject, after: number) {
      const key = keyOf(server.metadata);
      const { uid } = server.metadata;
      const present = watched.get(key);
      if (present && present.uid === uid && present.after === after) return yield* present.latest;
      const one = { uid, after, latest: yield* SubscriptionRef.make<Observation | undefined>(undefined) };
      watched.set(key, one);
      yield* FiberMap.run(
        fibers,
        key,
        Effect.forever(Effect.zipRight(observe(server, one), Effect.sleep(INTERVAL))).pipe(
          Effect.interruptible,
        ),
      );
      return undefined;
    }),

    /** A call to a pod that is cut off takes minutes to fail. This ends it early, so the pass that replaces the pod can run. */
    unlessCutOff:
      (server: KubeObject) =>
      <A, E, R>(work: Effect.Effect<A, E, R>): Effect.Effect<A, E | Wait, R> =>
        Effect.suspend(() => {
          const key = keyOf(server.metadata);
          const [latest, { name, pod }] = [watched.get(key)?.latest, primaryOf(owned, server)];
          if (!latest || !pod) return work;
          const message = `${name} answers neither the operator nor a replica. Its node ${pod.spec?.nodeName} may be down.`;
          const cutOff = Stream.filter(
            latest.changes,
            (one) => one?.unreachablePod === pod.metadata.uid,
          ).pipe(
            Stream.runHead,
            Effect.flatMap(Option.match({ onNone: () => Effect.never, onSome: () => sessions.close(key) })),
            Effect.zipRight(new Wait({ reason: "PrimaryUnreachable", message })),
          );
          return Effect.raceFirst(cutOff, work);
        }),
  };
});

/**
 * Looks at the primary of each server that has `spec.failover` every few seconds, apart from the passes, which a
 * dead node can hold up. Kubernetes takes most of a minute to notice one, so the replicas are asked too.
 */
export class PrimaryMonitor extends Effect.Service<PrimaryMonitor>()("PrimaryMonitor", { scoped: make }) {}
