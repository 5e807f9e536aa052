import { Schema } from "effect";
import { optional, PositiveDuration } from "./fields.ts";
import { RotationWindow } from "./rotation.ts";

export const RealmRotation = Schema.Struct({
  every: optional(PositiveDuration, "The life of the realm's keys. Without it, they rotate only on request."),
  window: RotationWindow,
});
export type RealmRotation = typeof RealmRotation.Type;

const ExposedPrincipal = Schema.Struct({
  name: Schema.String,
  kind: Schema.Literal("StaticPassword", "Person", "HandMade", "Trust"),
  namespace: Schema.optional(Schema.String),
});
export type ExposedPrincipal = typeof ExposedPrincipal.Type;

export const RealmRotationStatus = Schema.Struct({
  phase: optional(
    Schema.Literal("Idle", "Staged"),
    "Staged from the first step of a rotation or a rekey until its last.",
  ),
  message: optional(Schema.String, "What a rotation waits for, or what keeps an old generation."),
  generation: optional(Schema.Int, "The generation of the realm Secret that is in use. The first is 1."),
  olderGenerations: optional(Schema.Array(Schema.Int), "The earlier ones that something still depends on."),
  lastTime: optional(Schema.String, "When a rotation or a rekey last changed the realm's keys."),
  nextTime: optional(Schema.String, "When the next scheduled rotation begins."),
  lastHandledRotate: optional(Schema.String, "The last text of the rotate annotation that was taken up."),
  lastHandledRekey: optional(Schema.String, "The last text of the rekey annotation that was taken up."),
  exposed: optional(
    Schema.Struct({ count: Schema.Int, principals: Schema.Array(ExposedPrincipal) }),
    "After a rekey: the principals whose keys only a person can change, until that is done. Up to 200 are listed.",
  ),
});
export type RealmRotationStatus = typeof RealmRotationStatus.Type;
