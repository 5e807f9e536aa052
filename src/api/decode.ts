import { Either, ParseResult, Schema } from "effect";

const pathText = (path: ReadonlyArray<PropertyKey>): string =>
  path.map((step) => (typeof step === "number" ? `[${step}]` : `.${String(step)}`)).join("");

// The library's own messages quote the value, which can be a password.
const cause = ({ _tag, message }: ParseResult.ArrayFormatterIssue): string => {
  if (_tag === "Missing") return "is missing";
  return message.startsWith("must ") ? message : "has a value of the wrong kind";
};

/** Decodes a spec, or says which field is wrong and why. The message never quotes a value. */
export const specDecoder = <A, I>(
  schema: Schema.Schema<A, I>,
): ((spec: unknown) => Either.Either<A, string>) => {
  const decode = Schema.decodeUnknownEither(schema);
  return (spec) =>
    Either.mapLeft(decode(spec ?? {}), (error) => {
      const issues = ParseResult.ArrayFormatter.formatErrorSync(error);
      const deepest = issues.reduce((a, b) => (b.path.length > a.path.length ? b : a));
      return `spec${pathText(deepest.path)} ${cause(deepest)}`;
    });
};
