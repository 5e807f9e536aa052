import { Schema } from "effect";
import { defaulted, Duration, matching, optional, PositiveDuration, required } from "./fields.ts";

export const DEFAULT_PROPAGATION_DELAY = "5m";

export const RotationStrategy = Schema.Literal("Alternate", "KeepType");
export type RotationStrategy = typeof RotationStrategy.Type;

export const CronSchedule = matching(
  /^[-@*?,#/A-Za-z0-9 \t]+$/,
  128,
  'a cron schedule such as "0 2 * * SAT"',
);

export const TimeZone = optional(
  matching(/^[-+_/A-Za-z0-9]+$/, 64, "a time zone such as Europe/Oslo"),
  "The schedule's time zone, such as Europe/Oslo. Without it, UTC.",
);

const Window = Schema.Struct({
  schedule: required(
    CronSchedule,
    'When the window opens, as the five fields of cron, such as "0 2 * * SAT".',
  ),
  duration: required(PositiveDuration, "How long it stays open."),
  timeZone: TimeZone,
});

const every = optional(PositiveDuration, "The life of a key. Without it, keys rotate only on request.");
const strategy = optional(
  RotationStrategy,
  "KeepType ends on the realm's first encryption type, and takes two waits. Alternate takes one, and ends on the other type. Without it, Alternate for a KrbServer and KeepType for an ExternalKdc.",
);
export const RotationWindow = optional(
  Window,
  "When scheduled rotations may begin. A request does not wait for it.",
);
const PROPAGATION_DELAY = "How long pods get to see each next key before the KDC switches to it.";

export const Rotation = Schema.Struct({
  every,
  propagationDelay: defaulted(Duration, DEFAULT_PROPAGATION_DELAY, PROPAGATION_DELAY),
  strategy,
  window: RotationWindow,
});
export type Rotation = typeof Rotation.Type;

/** A server's values for the fields that a Principals leaves out. */
export const RotationDefaults = Schema.Struct({
  every,
  propagationDelay: optional(Duration, PROPAGATION_DELAY),
  strategy,
  window: RotationWindow,
});
export type RotationDefaults = typeof RotationDefaults.Type;
