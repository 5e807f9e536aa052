import { Duration, Effect, FiberMap, type Scope } from "effect";
import type { Target } from "../../../backends/managed/kadmin/kadmin.ts";
import type { Role } from "../../../backends/managed/names.ts";
import { keyOf, type ObjectKey, type Ref } from "../../../kube/object.ts";
import { type Lag, nextLag, UNKNOWN_LAG } from "./lag.ts";
import type { Sample } from "./sample.ts";
import type { OpenSampler } from "./sampler.ts";

export interface RunningKdc {
  /** Changes with the pod, and with each start of its container. */
  readonly id: string;
  readonly server: Ref;
  readonly role: Role;
  readonly target: Target;
}

export interface Reading {
  readonly kdc: RunningKdc;
  readonly sample: Sample;
  readonly lag: Lag;
}

const INTERVAL = Duration.seconds(5);
const MAX_PAUSE = Duration.minutes(1);

/**
 * Samples each KDC that `running` lists, in a fiber of its own, until the scope closes. Gives the latest readings,
 * so a scrape waits for no pod. A KDC has none while it does not answer.
 */
export const keepReadings = Effect.fnUntraced(function* (
  open: OpenSampler,
  running: () => ReadonlyArray<RunningKdc>,
): Effect.fn.Return<() => ReadonlyArray<Reading>, never, Scope.Scope> {
  const fibers = yield* FiberMap.make<string>();
  const readings = new Map<string, Reading>();
  const primaries = new Map<ObjectKey, Sample>();

  const follow = (kdc: RunningKdc): Effect.Effect<never> => {
    const server = keyOf(kdc.server);
    let lag = UNKNOWN_LAG;
    let pause = INTERVAL;
    const forget = Effect.sync(() => {
      readings.delete(kdc.id);
      if (kdc.role === "primary") primaries.delete(server);
    });
    return Effect.gen(function* () {
      const takeSample = yield* open(kdc.target);
      while (true) {
        const primary = primaries.get(server);
        const sample = yield* takeSample;
        if (kdc.role === "primary") primaries.set(server, sample);
        else lag = nextLag(lag, primary, sample);
        readings.set(kdc.id, { kdc, sample, lag });
        pause = INTERVAL;
        yield* Effect.sleep(INTERVAL);
      }
    }).pipe(
      Effect.ensuring(forget),
      Effect.scoped,
      Effect.catchAll(({ message }) => {
        // A pod that is replaced fails once, which is not worth a warning.
        const log = Duration.equals(pause, INTERVAL) ? Effect.logDebug : Effect.logWarning;
        pause = Duration.min(Duration.times(pause, 2), MAX_PAUSE);
        return Effect.zipRight(
          log(`Cannot read the metrics of ${kdc.target.pod}: ${message}`),
          Effect.sleep(pause),
        );
      }),
      Effect.forever,
      Effect.annotateLogs({ namespace: kdc.server.namespace, name: kdc.server.name }),
    );
  };

  const update = Effect.gen(function* () {
    const wanted = new Map(running().map((kdc) => [kdc.id, kdc]));
    for (const [id] of Array.from(fibers)) if (!wanted.has(id)) yield* FiberMap.remove(fibers, id);
    for (const [id, kdc] of wanted)
      if (!FiberMap.unsafeHas(fibers, id)) yield* FiberMap.run(fibers, id, follow(kdc));
    yield* Effect.sleep(INTERVAL);
  });
  yield* Effect.forkScoped(Effect.forever(update));
  return () => [...readings.values()];
});
