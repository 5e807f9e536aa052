import { Effect, Option } from "effect";
import type { Dump } from "../../../kerberos/dump.ts";
import { type KadminError, kadminError } from "../kadmin/error.ts";
import { Kadmin } from "../kadmin/kadmin.ts";
import { type Kdc, targetOf } from "../pods.ts";
import type { ReplicaVolume } from "./fill-source.ts";

/** How long a replica that does not answer may keep a primary from starting. */
export const GRACE_MS = 10_000;
export const RETRY_MS = 2000;
const TIMEOUT = "5 seconds";
/** For reading a whole database. A replica whose storage hangs must not delay the server for longer. */
const READ_TIMEOUT = "15 seconds";

const openReplica = (kdc: Kdc) =>
  Effect.flatMap(Kadmin, (kadmin) => Effect.flatMap(Option.fromNullable(targetOf(kdc)), kadmin.openReadOnly));

const inspect = (kdc: Kdc) =>
  Effect.gen(function* () {
    const pod = yield* Effect.timeout(openReplica(kdc), TIMEOUT);
    const [volume, isFull] = yield* Effect.timeout(Effect.all([pod.volume, pod.isFull]), TIMEOUT);
    const fault =
      volume._tag === "Filled" ? yield* Effect.timeout(pod.checkDatabase, READ_TIMEOUT) : undefined;
    if (fault?._tag === "Unreadable") return { _tag: "Unknown", kdc, isFull } as const;
    if (fault || volume._tag === "Empty") return { _tag: "Empty", kdc, isFull } as const;
    return { ...volume, kdc, isFull, freshness: yield* pod.freshness };
  }).pipe(
    Effect.scoped,
    Effect.orElseSucceed((): ReplicaVolume => ({ _tag: "Unknown", kdc })),
  );

export const inspectReplicas = (
  replicas: ReadonlyArray<Kdc>,
): Effect.Effect<ReadonlyArray<ReplicaVolume>, never, Kadmin> =>
  Effect.forEach(replicas, inspect, { concurrency: "unbounded" });

export const dumpReplica = (kdc: Kdc): Effect.Effect<Dump, KadminError, Kadmin> =>
  Effect.flatMap(openReplica(kdc), (pod) => pod.dump).pipe(
    Effect.scoped,
    Effect.mapError(({ message }) => kadminError(`Cannot read ${kdc.name}: ${message}`)),
  );
