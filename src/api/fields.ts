import { Schema } from "effect";
import { Condition } from "../runtime/conditions.ts";
import { admission, rule, textRule } from "../runtime/crd.ts";
import { DURATION_PATTERN, parseDuration } from "../runtime/duration.ts";

/** Makes a list's items unique by one field, so that server-side apply merges them by it. */
export const keyedBy = (field: string): ReturnType<typeof admission> =>
  admission({ "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": [field] });

export const immutable = (field: string): ReturnType<typeof rule> =>
  rule("self == oldSelf", `${field} is immutable`);

export const required = <S extends Schema.Schema.Any>(
  schema: S,
  description: string,
): Schema.propertySignature<S> => Schema.propertySignature(schema).annotations({ description });

export const optional = <S extends Schema.Schema.Any>(schema: S, description: string): Schema.optional<S> =>
  Schema.optional(schema).annotations({ description });

/** The API server and the decoder fill in the same default, given here as a user would write it. */
export const defaulted = <A, I>(
  schema: Schema.Schema<A, I>,
  value: NoInfer<I>,
  description: string,
): Schema.optionalWith<Schema.Schema<A, I>, { default: () => A }> => {
  const decoded = Schema.decodeSync(schema)(value);
  return Schema.optionalWith(schema.pipe(admission({ default: value })), {
    default: () => decoded,
  }).annotations({ description });
};

/** A check that both the API server and the decoder make. */
export const checked =
  <A>(holds: (value: A) => boolean, expression: string, message: string) =>
  <I>(schema: Schema.Schema<A, I>): Schema.Schema<A, I> =>
    schema.pipe(
      Schema.filter((value) => holds(value) || message, { jsonSchema: {} }),
      rule(expression, message),
    );

/** `expected` ends the sentence "must be ...", and has an example. */
export const matching = (pattern: RegExp, maxLength: number, expected: string): Schema.Schema<string> =>
  Schema.String.pipe(
    Schema.maxLength(maxLength, { message: () => `must be at most ${maxLength} characters` }),
    Schema.pattern(pattern, { message: () => `must be ${expected}` }),
    textRule(pattern.source, expected),
  );

export const listOf = <A, I>(
  item: Schema.Schema<A, I>,
  max: number,
): Schema.Schema<ReadonlyArray<A>, ReadonlyArray<I>> =>
  Schema.Array(item).pipe(Schema.maxItems(max, { message: () => `must have at most ${max} items` }));

export const between = (min: number, max: number): Schema.Schema<number> =>
  Schema.Int.pipe(Schema.between(min, max, { message: () => `must be from ${min} to ${max}` }));

export const Duration = matching(
  new RegExp(DURATION_PATTERN),
  32,
  "a duration in d, h, m and s, such as 90s, 5m, 1h30m or 30d",
);

export const PositiveDuration = Duration.pipe(
  checked(
    (text) => (parseDuration(text) ?? 0) > 0,
    "!self.matches('^(0+[dhms])+$')",
    "must be longer than zero",
  ),
);

/** The milliseconds in a `Duration` that was decoded. */
export const millis = (duration: string): number => parseDuration(duration) ?? 0;

const LABEL = "[a-z0-9]([-a-z0-9]*[a-z0-9])?";

export const DnsLabel = matching(
  new RegExp(`^${LABEL}$`),
  63,
  "a lower-case name of letters, digits and -, such as shop or kafka-2",
);
export const DnsName = matching(
  new RegExp(`^${LABEL}(\\.${LABEL})*$`),
  253,
  "a lower-case name of letters, digits, - and ., such as shop or db.example.com",
);

/** A key of a Secret's data, which may not be `.` or start with `..`. */
export const DATA_KEY_PATTERN = "\\.?[-_A-Za-z0-9][-._A-Za-z0-9]*";
export const DataKey = matching(
  new RegExp(`^${DATA_KEY_PATTERN}$`),
  253,
  "a key of letters, digits, -, _ and ., such as app.keytab or db_password",
);

export const StringMap = Schema.Record({ key: Schema.String, value: Schema.String });

/** A Kubernetes type that is passed on as it is, and checked by the API server when it is used. */
export const FreeForm = Schema.Record({ key: Schema.String, value: Schema.Unknown });

export const SecretKeyRef = Schema.Struct({
  name: required(DnsName, "A Secret in this namespace."),
  key: required(DataKey, "The key in its data. One trailing line end in the value is dropped."),
});
export type SecretKeyRef = typeof SecretKeyRef.Type;

export const DeletionPolicy = Schema.Literal("Retain", "Delete");

/** The status fields that every kind has. */
export const readiness = {
  processed: optional(Schema.Boolean, "True exactly when Ready."),
  error: optional(Schema.String, "The Ready condition's message while it is False."),
  observedGeneration: optional(Schema.Int, "The generation that this status describes."),
  conditions: optional(
    Schema.Array(Condition).pipe(keyedBy("type")),
    "Ready is always there. Reconciling and Stalled (a person must act) are there only while true.",
  ),
};
