import { Schema } from "effect";
import { optional, PositiveDuration, required } from "./fields.ts";
import { RotationWindow } from "./rotation.ts";

export const RealmRotation = Schema.Struct({
  every: optional(PositiveDuration, "The life of the realm's keys. Without it, they rotate only on request."),
  window: RotationWindow,
});
export type RealmRotation = typeof RealmRotation.Type;

const ExposedPrincipal = Schema.Struct({
  name: required(Schema.String, "The principal."),
  kind: required(
    Schema.Literal("StaticPassword", "Person", "HandMade", "Trust"),
    "Why the operator cannot change its key.",
  ),
  namespace: optional(Schema.String, "The namespace that owns it, if one does."),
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
    Schema.Struct({
      count: required(Schema.Int, "How many there are."),
      principals: required(Schema.Array(ExposedPrincipal), "The first 200, by name."),
    }),
    "After a rekey: the principals whose keys only a person can change, until that is done.",
  ),
});
export type RealmRotationStatus = typeof RealmRotationStatus.Type;
