import { Effect, ExecutionStrategy, Exit, Option, Scope } from "effect";
import { Kube } from "../../../kube/kube.ts";
import { Kadmin, type ReadOnlySession } from "../kadmin/kadmin.ts";
import type { LogPosition } from "../kadmin/update-log.ts";
import { type Kdc, targetOf } from "../pods.ts";

/** What the operator asks of replicas, and tells them. */
export interface ReplicaClient {
  /** Those that lack an update up to `goal`, or do not answer. */
  readonly behind: (replicas: ReadonlyArray<Kdc>, goal: LogPosition) => Effect.Effect<ReadonlyArray<Kdc>>;
  /** Makes a replica fail its readiness probe for a while, or until it has caught up. */
  readonly bench: (replica: Kdc) => Effect.Effect<void>;
}

const TIMEOUT = "5 seconds";

/** Keeps one exec open for each replica that was asked, since a new one costs more than a poll. */
export const makeReplicaClient: Effect.Effect<ReplicaClient, never, Kadmin | Kube | Scope.Scope> = Effect.gen(
  function* () {
    const kadmin = yield* Kadmin;
    const kube = yield* Kube;
    const parent = yield* Effect.scope;
    const open = new Map<
      string,
      { readonly observer: ReadOnlySession; readonly scope: Scope.CloseableScope }
    >();

    const drop = ({ name }: Kdc): Effect.Effect<void> => {
      const scope = open.get(name)?.scope;
      open.delete(name);
      return scope ? Scope.close(scope, Exit.void) : Effect.void;
    };

    const observe = (member: Kdc) =>
      Effect.gen(function* () {
        const target = yield* Option.fromNullable(targetOf(member));
        const scope = yield* Scope.fork(parent, ExecutionStrategy.sequential);
        const observer = yield* Scope.extend(kadmin.openReadOnly(target), scope).pipe(
          Effect.onError(() => Scope.close(scope, Exit.void)),
        );
        // Another caller may have opened one meanwhile.
        yield* drop(member);
        open.set(member.name, { observer, scope });
        return observer;
      });

    const lacks = (member: Kdc, goal: LogPosition): Effect.Effect<boolean> =>
      Effect.gen(function* () {
        const observer = open.get(member.name)?.observer ?? (yield* observe(member));
        // By time, since serials start again whenever the log is reset.
        return (yield* observer.position).time < goal.time;
      }).pipe(
        Effect.timeout(TIMEOUT),
        Effect.catchAll(() => Effect.as(drop(member), true)),
      );

    const bench = (member: Kdc): Effect.Effect<void> =>
      Effect.gen(function* () {
        const target = yield* Option.fromNullable(targetOf(member));
        yield* (yield* kube.exec({ ...target, command: ["bash", "/etc/kdc/bench.sh"] })).exit;
      }).pipe(
        Effect.scoped,
        Effect.timeout(TIMEOUT),
        Effect.catchAll(({ message }) => Effect.logWarning(`Cannot reach ${member.name}: ${message}`)),
      );

    return {
      bench,
      behind: (replicas, goal) =>
        Effect.filter(replicas, (member) => lacks(member, goal), { concurrency: "unbounded" }),
    };
  },
);
