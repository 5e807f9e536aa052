import { Effect, Option } from "effect";
import type { Dump } from "../../../kerberos/dump.ts";
import { KadminError } from "../kadmin/error.ts";
import { Kadmin } from "../kadmin/kadmin.ts";
import { type Kdc, targetOf } from "../pods.ts";
import type { ReplicaVolume } from "./seed-source.ts";

/** How long a replica that does not answer may keep a primary from starting. */
export const GRACE_MS = 10_000;
export const RETRY_MS = 2000;
const TIMEOUT = "5 seconds";
/** For reading a whole database. A replica whose storage hangs must not hold up the server for longer. */
const READ_TIMEOUT = "15 seconds";

const observe = (member: Kdc) =>
  Effect.gen(function* () {
    return yield* (yield* Kadmin).openReadOnly(yield* Option.fromNullable(targetOf(member)));
  });

const ask = (member: Kdc): Effect.Effect<ReplicaVolume, never, Kadmin> =>
  Effect.gen(function* () {
    const pod = yield* Effect.timeout(observe(member), TIMEOUT);
    const [volume, isFull] = yield* Effect.timeout(Effect.all([pod.volume, pod.isFull]), TIMEOUT);
    const fault =
      volume._tag === "Seeded" ? yield* Effect.timeout(pod.checkDatabase, READ_TIMEOUT) : undefined;
    if (fault?._tag === "Unreadable") return { _tag: "Unknown", member, isFull } as const;
    if (fault || volume._tag === "Empty") return { _tag: "Empty", member, isFull } as const;
    return { ...volume, member, isFull, freshness: yield* pod.freshness };
  }).pipe(
    Effect.scoped,
    Effect.orElseSucceed((): ReplicaVolume => ({ _tag: "Unknown", member })),
  );

export const inspectReplicas = (
  replicas: ReadonlyArray<Kdc>,
): Effect.Effect<ReadonlyArray<ReplicaVolume>, never, Kadmin> =>
  Effect.forEach(replicas, ask, { concurrency: "unbounded" });

export const dumpReplica = (member: Kdc): Effect.Effect<Dump, KadminError, Kadmin> =>
  Effect.flatMap(observe(member), (pod) => pod.dump).pipe(
    Effect.scoped,
    Effect.mapError(({ message }) => new KadminError({ message: `Cannot read ${member.name}: ${message}` })),
  );
