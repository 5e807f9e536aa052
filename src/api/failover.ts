import { Schema } from "effect";
import { optional, PositiveDuration, required } from "./fields.ts";

export const Failover = Schema.Struct({
  after: required(
    PositiveDuration,
    "How long the primary may be down before it is replaced. Less than 10s counts as 10s.",
  ),
});

export const FailoverStatus = Schema.Struct({
  downSince: optional(Schema.String, "Since when the primary has been down."),
  message: optional(Schema.String, "While it is down: when it is replaced, or why it is not."),
  lastTime: optional(Schema.String, "When the last failover began."),
  replacing: optional(
    Schema.Struct({
      podUid: optional(Schema.String, "The pod's UID."),
      claimUid: optional(Schema.String, "The claim's UID."),
    }),
    "The old primary's pod and volume claim, until its successor has been seeded.",
  ),
  avoidedNode: optional(Schema.String, "The old primary's node, which its successor stays off."),
  unproven: optional(
    Schema.Boolean,
    "True until the new primary has run for failover.after. No other failover begins meanwhile.",
  ),
});
export type FailoverStatus = typeof FailoverStatus.Type;
