import { randomBytes } from "node:crypto";
import { hostname } from "node:os";
import { Clock, Data, Effect, Fiber, Schedule } from "effect";
import { Lease } from "../kube/kind.ts";
import { Kube, type KubeClient } from "../kube/kube.ts";
import { leader } from "../telemetry/metrics.ts";

export class LeaseLost extends Data.TaggedError("LeaseLost")<{ readonly message: string }> {}

export interface LeaseOptions {
  readonly name: string;
  readonly namespace: string;
  /** No two live processes may share one. A pod's name lets a restarted container resume at once. */
  readonly identity?: string;
}

const LEASE_SECONDS = 15;
/** The holder stops this long after its last renewal began, well before another may take over. */
const RENEW_DEADLINE_MS = 10_000;
const RETRY_MS = 2000;
const ATTEMPT_MS = 3500;

const microTime = (millis: number): string => new Date(millis).toISOString().replace("Z", "000Z");

const withHolder = (lease: Lease, identity: string, now: number): Lease => {
  const { holderIdentity, acquireTime, leaseTransitions = -1 } = lease.spec ?? {};
  const kept = holderIdentity === identity;
  const spec = {
    holderIdentity: identity,
    leaseDurationSeconds: LEASE_SECONDS,
    acquireTime: kept ? acquireTime : microTime(now),
    renewTime: microTime(now),
    leaseTransitions: Math.max(0, leaseTransitions + (kept ? 0 : 1)),
  };
  return { ...lease, spec };
};

const makeElector = (kube: KubeClient, { name, namespace }: LeaseOptions, identity: string) => {
  const ref = { name, namespace };
  /** The lease as we last wrote it, which saves a read before each renewal. */
  let ownLease: Lease | undefined;
  /** Expiry is counted from when we saw the lease change, so the replicas' clocks need not agree. */
  let observed = { version: "", at: 0 };
  let lastWarning = "";

  const acquireOrRenew = Effect.gen(function* () {
    const lease = ownLease ?? (yield* kube.get(Lease, ref));
    ownLease = undefined;
    const now = yield* Clock.currentTimeMillis;
    const version = lease?.metadata.resourceVersion ?? "";
    if (version !== observed.version) observed = { version, at: now };
    const { holderIdentity: holder, leaseDurationSeconds = LEASE_SECONDS } = lease?.spec ?? {};
    if (holder && holder !== identity && now < observed.at + leaseDurationSeconds * 1000) return { holder };
    ownLease = yield* lease
      ? kube.replace(Lease, withHolder(lease, identity, now))
      : kube.create(Lease, withHolder({ metadata: ref }, identity, now));
    lastWarning = "";
    return { holder: identity, renewedAt: now };
  });

  const warnOnce = ({ message }: { readonly message: string }) => {
    const isNew = message !== lastWarning;
    lastWarning = message;
    return isNew ? Effect.logWarning(`Lease ${namespace}/${name}: ${message}`) : Effect.void;
  };

  return {
    /** Gives the holder, with the time if that is us, or nothing if the attempt failed. */
    attempt: acquireOrRenew.pipe(
      Effect.timeout(ATTEMPT_MS),
      Effect.catchAll((error) => Effect.as(warnOnce(error), undefined)),
    ),
    release: Effect.gen(function* () {
      const lease = yield* kube.get(Lease, ref);
      if (lease?.spec?.holderIdentity !== identity) return;
      yield* kube.replace(Lease, { ...lease, spec: { ...lease.spec, holderIdentity: "" } });
    }).pipe(
      Effect.retry({ while: (error) => error.status === 409, times: 1 }),
      Effect.timeout(RETRY_MS),
      Effect.interruptible,
      Effect.catchAll(warnOnce),
    ),
  };
};

/**
 * Waits for the lease, and runs `work` while holding it. The work is interrupted when the lease is taken
 * or cannot be renewed in time, even if the API server hangs. The lease is released after the work has ended.
 */
export const withLease = <A, E, R>(
  options: LeaseOptions,
  work: Effect.Effect<A, E, R>,
): Effect.Effect<A, E | LeaseLost, R | Kube> =>
  Effect.gen(function* () {
    const { name, identity = `${hostname()}_${randomBytes(4).toString("hex")}` } = options;
    const { attempt, release } = makeElector(yield* Kube, options, identity);
    const lost = (cause: string) => new LeaseLost({ message: `Lost the lease ${name}: ${cause}` });
    const gauge = (value: number) => Effect.sync(() => leader.set({ name }, value));

    const renewal = Effect.gen(function* () {
      for (;;) {
        const result = yield* Effect.delay(attempt, RETRY_MS);
        if (result?.renewedAt !== undefined) return result.renewedAt;
        if (result) return yield* lost(`${result.holder} holds it`);
      }
    });
    const renewAfter = (renewedAt: number): Effect.Effect<never, LeaseLost> =>
      Effect.flatMap(Clock.currentTimeMillis, (now) => {
        const duration = Math.max(0, renewedAt + RENEW_DEADLINE_MS - now);
        const onTimeout = () => lost(`it could not be renewed for ${RENEW_DEADLINE_MS / 1000} s`);
        return Effect.flatMap(Effect.timeoutFail(renewal, { duration, onTimeout }), renewAfter);
      });

    yield* gauge(0);
    yield* Effect.logInfo(`Waiting for the lease ${options.namespace}/${name}`);
    const acquiredAt = yield* attempt.pipe(
      Effect.flatMap((result) => Effect.fromNullable(result?.renewedAt)),
      Effect.retry(Schedule.jitteredWith(Schedule.spaced(RETRY_MS), { min: 0.5, max: 1 })),
      Effect.orDie,
    );

    const lead = Effect.all([gauge(1), Effect.logInfo(`Holding the lease as ${identity}`)]);
    return yield* Effect.zipRight(lead, Effect.raceFirst(work, renewAfter(acquiredAt))).pipe(
      // The release runs in its own fiber, since this one may already be interrupted.
      Effect.ensuring(
        gauge(0).pipe(Effect.zipRight(Effect.forkDaemon(release)), Effect.flatMap(Fiber.await)),
      ),
    );
  });
