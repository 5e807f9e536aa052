import { Effect, Mailbox } from "effect";
import type { ObjectKey } from "../../kube/object.ts";
import { makeTimers } from "../../runtime/timers.ts";

const make = Effect.gen(function* () {
  const keys = yield* Mailbox.make<ObjectKey>();
  const timers = yield* makeTimers<ObjectKey>((_, key) => keys.unsafeOffer(key));
  return {
    now: (key: ObjectKey): Effect.Effect<void> => Effect.asVoid(keys.offer(key)),
    /** Replaces the server's earlier time for that purpose. Unlike a pass's result, it also holds if the pass fails. */
    at: (key: ObjectKey, purpose: string, time: number | undefined): void =>
      time === undefined ? timers.clear(`${key} ${purpose}`) : timers.set(`${key} ${purpose}`, time, key),
    stream: Mailbox.toStream(keys),
  };
});

/** Passes that no change in the cluster asks for: a session was lost, or a rotation or a failover is due. */
export class Requeues extends Effect.Service<Requeues>()("ServerRequeues", { scoped: make }) {}
