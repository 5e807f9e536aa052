import { Effect, Mailbox } from "effect";
import type { ObjectKey } from "../../kube/object.ts";

const makeLane = Effect.map(Mailbox.make<ObjectKey>(), (mailbox) => ({
  add: (keys: Iterable<ObjectKey>): void => void mailbox.unsafeOfferAll(keys),
  keys: Mailbox.toStream(mailbox),
}));

/** Queues passes over Principals that no watch would trigger. Those added to `later` wait behind edits. */
export class Requeue extends Effect.Service<Requeue>()("Requeue", {
  effect: Effect.all({ now: makeLane, later: makeLane }),
}) {}
