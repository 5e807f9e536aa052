import { Clock, Effect, ExecutionStrategy, Exit, Scope } from "effect";
import type { ExternalKdcStatus } from "../../../api/external-kdc.ts";
import { type AdminClient, KdcError } from "../../../backends/external/admin-client.ts";
import type { Stall, Wait } from "../../../runtime/errors.ts";
import { Attempts, type Target } from "./attempts.ts";
import { type Operation, timed } from "./metrics.ts";

type Dial = (lastAddress: string | undefined) => Effect.Effect<AdminClient, KdcError, Scope.Scope>;

/** The connection to an external KDC. Only a pass of the ExternalKdc opens one, so nothing else can try a password. */
export interface Connection {
  /** The calls of whichever connection is open. */
  readonly client: Pick<AdminClient, "read" | "write">;
  /** Connects, unless that is done or may not be tried now. A former connection stays open until this one works. */
  readonly ensure: (target: Target, dial: Dial) => Effect.Effect<void, Wait | Stall>;
  /** Lets the calls go on that wait for a new connection, whether or not there is one. */
  readonly resumeCalls: Effect.Effect<void>;
  readonly close: Effect.Effect<void>;
  readonly isOpen: () => boolean;
  /** Whether a call has failed since this was last asked. */
  readonly takeFailedCalls: () => boolean;
  readonly status: () => Pick<ExternalKdcStatus, "address" | "refusedCredentials">;
}

export interface ConnectionOptions {
  readonly status: ExternalKdcStatus | undefined;
  /** Queues a pass. */
  readonly onLost: Effect.Effect<unknown>;
  /** False while the pass itself makes the calls, which then cannot wait for the next pass. */
  readonly mayWait: () => boolean;
}

interface Open {
  readonly target: Target;
  readonly client: AdminClient;
  readonly scope: Scope.CloseableScope;
  readonly openedAt: number;
}

const RECONNECT_WAIT = "20 seconds";

export const makeConnection = (options: ConnectionOptions): Effect.Effect<Connection, never, Scope.Scope> =>
  Effect.gen(function* () {
    const parent = yield* Effect.scope;
    const attempts = new Attempts(options.status?.refusedCredentials);
    /** A client gets one call at a time, and is not closed in the middle of one. */
    const exclusively = (yield* Effect.makeSemaphore(1)).withPermits(1);
    /** Closed from the loss of a connection until a pass has tried to open the next. */
    const settled = yield* Effect.makeLatch(true);
    let open: Open | undefined;
    let address = options.status?.address;
    let lastError = new KdcError("KdcUnreachable", "The connection to the KDC is closed.");
    let hasFailedCalls = false;

    const replace = (next: Open | undefined) =>
      Effect.suspend(() => {
        const former = open;
        open = next;
        return former ? Scope.close(former.scope, Exit.void) : Effect.void;
      });

    const lose = Effect.fnUntraced(function* ({ target, openedAt }: Open, error: KdcError) {
      lastError = error;
      attempts.lost(target, error, openedAt, yield* Clock.currentTimeMillis);
      yield* settled.close;
      yield* replace(undefined);
      yield* Effect.logInfo(`Lost the connection to ${address}: ${error.message}`);
      yield* options.onLost;
    }, Effect.uninterruptible);

    /**
     * A call that loses the connection is made once more on the next. A write is conditional, so that is safe on the
     * same server. Another may not have got the first one yet.
     */
    const call = <A>(operation: Operation, use: (client: AdminClient) => Effect.Effect<A, KdcError>) => {
      const once = exclusively(
        Effect.suspend(() => {
          const used = open;
          if (!used) return Effect.fail(lastError);
          return Effect.tapError(timed(operation, use(used.client)), (error) => lose(used, error));
        }),
      );
      const reconnected = Effect.ignore(Effect.timeout(Effect.interruptible(settled.await), RECONNECT_WAIT));
      return Effect.suspend(() => {
        const first = address;
        const again = (error: KdcError) =>
          Effect.suspend(() => (operation === "write" && address !== first ? Effect.fail(error) : once));
        return once.pipe(
          Effect.catchIf(options.mayWait, (error) => Effect.zipRight(reconnected, again(error))),
          Effect.tapError(() => Effect.sync(() => (hasFailedCalls = true))),
        );
      });
    };

    const connect = Effect.fnUntraced(function* (target: Target, dial: Dial) {
      const scope = yield* Scope.fork(parent, ExecutionStrategy.sequential);
      const answering = Effect.tap(dial(address), (client) => client.read([]));
      const client = yield* Scope.extend(timed("connect", answering), scope).pipe(
        Effect.onError(() => Scope.close(scope, Exit.void)),
      );
      yield* exclusively(replace({ target, client, scope, openedAt: yield* Clock.currentTimeMillis }));
      attempts.connected();
      address = client.address;
      yield* Effect.logInfo(`Connected to ${address}`);
    });

    const ensure = Effect.fnUntraced(function* (target: Target, dial: Dial) {
      const obstacle = attempts.obstacle(target, yield* Clock.currentTimeMillis);
      if (open?.target.id === target.id) return;
      if (obstacle) return yield* obstacle;
      yield* Effect.catchAll(connect(target, dial), (error) =>
        Effect.flatMap(Clock.currentTimeMillis, (now) => {
          lastError = error;
          attempts.failed(target, error, now);
          return Effect.fail(attempts.obstacle(target, now)!);
        }),
      );
    });

    return {
      client: {
        read: (names) => call("read", (client) => client.read(names)),
        write: (writes) => call("write", (client) => client.write(writes)),
      },
      ensure,
      resumeCalls: settled.open,
      close: Effect.zipRight(exclusively(replace(undefined)), settled.open),
      isOpen: () => open !== undefined,
      takeFailedCalls: () => {
        const taken = hasFailedCalls;
        hasFailedCalls = false;
        return taken;
      },
      status: () => ({ address, refusedCredentials: attempts.refused }),
    };
  });
