import { Effect, Layer } from "effect";
import { Backend, type Capacity } from "../../realm/backend.ts";
import type { Kadmin, Session } from "./kadmin/kadmin.ts";
import { MAX_REPLY_BYTES } from "./kadmin/protocol.ts";
import { keyStrategy } from "./key-strategy.ts";
import { makeReplicaClient } from "./replicas/client.ts";
import { type Kdcs, markLaggingUnready, trackWrites } from "./replicas/replication.ts";

/** The operator reads a realm as one dump, and could revoke nothing in one that is too large to read. */
export const capacity: Capacity = {
  principals: 100_000,
  bytes: MAX_REPLY_BYTES,
  // A dump has keys and attributes in hex.
  bytesOf: ({ name, keys, attributes }) =>
    Object.entries(attributes).reduce(
      (sum, [key, value]) => sum + 2 * (key.length + value.length),
      300 + name.length + 140 * keys.length,
    ),
};

/**
 * The backend for the MIT KDC that a KrbServer runs, over an open session with its primary. `onChange` runs
 * when someone else has changed the database, or its volume has filled up.
 */
export const managedBackend = (
  session: Session,
  kdcs: Kdcs,
  onChange: Effect.Effect<void>,
): Layer.Layer<Backend, never, Kadmin> =>
  Layer.scoped(
    Backend,
    Effect.gen(function* () {
      const replicaClient = yield* makeReplicaClient;
      yield* Effect.forkScoped(markLaggingUnready(session, kdcs, replicaClient));
      // These are the session's own reads and writes, counted so that `replicated` knows what to wait for.
      const { principals, refresh, apply, replicated } = trackWrites(session, kdcs, replicaClient, onChange);
      return { principals, refresh, apply, replicated, capacity, keyStrategy, lookUp: () => Effect.void };
    }),
  );
