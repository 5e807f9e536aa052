import { Schema } from "effect";

export const Condition = Schema.Struct({
  type: Schema.String.annotations({ description: "What the condition is about." }),
  status: Schema.Literal("True", "False", "Unknown").annotations({ description: "Whether it holds." }),
  reason: Schema.String.annotations({ description: "The cause, as one word." }),
  message: Schema.String.annotations({ description: "The cause and the remedy." }),
  lastTransitionTime: Schema.String.annotations({ description: "When the status last changed." }),
  observedGeneration: Schema.optional(Schema.Int).annotations({
    description: "The generation that it describes.",
  }),
});
export type Condition = typeof Condition.Type;

/** An object's state after a pass. `Stalled` means that a person must act. */
export interface Readiness {
  readonly state: "Ready" | "Reconciling" | "Stalled";
  readonly reason: string;
  readonly message: string;
}

/** A time as Kubernetes writes it, in whole seconds. */
export const timestamp = (millis: number): string => new Date(millis).toISOString().replace(/\.\d+Z$/, "Z");

/** Adds `lastTransitionTime` to a condition. The time changes only when the status does. */
export const condition = (
  previous: ReadonlyArray<Condition> | undefined,
  next: Omit<Condition, "lastTransitionTime">,
  now: number,
): Condition => {
  const same = previous?.find(({ type, status }) => type === next.type && status === next.status);
  return { ...next, lastTransitionTime: same?.lastTransitionTime ?? timestamp(now) };
};

/** `Ready` is always there. `Reconciling` and `Stalled` are there only while true, and never together. */
export const readinessConditions = (
  previous: ReadonlyArray<Condition> | undefined,
  { state, reason, message }: Readiness,
  observedGeneration: number | undefined,
  now: number,
): ReadonlyArray<Condition> => {
  const make = (type: string, status: Condition["status"]): Condition =>
    condition(previous, { type, status, reason, message, observedGeneration }, now);
  return state === "Ready" ? [make("Ready", "True")] : [make("Ready", "False"), make(state, "True")];
};
