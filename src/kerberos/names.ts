import { Either, Redacted } from "effect";

const MAX_NAME_BYTES = 255;
const MAX_PASSWORD_BYTES = 512;
const RESERVED_FIRST_COMPONENTS = ["K", "krbtgt", "kadmin", "kiprop", "WELLKNOWN", "krb-operator"];

/** Gives the name without its realm, or why it is refused, as a clause that follows the name. */
export const parseName = (text: string, realm: string): Either.Either<string, string> => {
  const at = text.indexOf("@");
  const name = at < 0 ? text : text.slice(0, at);
  if (at >= 0 && text.slice(at + 1) !== realm) return Either.left(`is not in the server's realm, ${realm}`);
  if (name === "") return Either.left("is empty");
  if (Buffer.byteLength(name) > MAX_NAME_BYTES) return Either.left(`is longer than ${MAX_NAME_BYTES} bytes`);

  const stray = /[^A-Za-z0-9._:$+/-]/u.exec(name)?.[0];
  if (stray !== undefined) {
    return Either.left(
      `has ${JSON.stringify(stray)}; only letters, digits and . _ - : $ + are allowed, with / between components`,
    );
  }
  const components = name.split("/");
  if (components.includes("")) return Either.left("has an empty component");
  if (components.some((part) => part.startsWith("-")))
    return Either.left("has a component that starts with -");
  return Either.right(name);
};

/** Whether the name belongs to the realm itself or to the operator. */
export const isReserved = (name: string, ignoreCase = false): boolean => {
  const same = (a: string, b: string): boolean =>
    ignoreCase ? a.toLowerCase() === b.toLowerCase() : a === b;
  const first = name.split("/", 1)[0]!;
  return same(name, "admin/admin") || RESERVED_FIRST_COMPONENTS.some((reserved) => same(first, reserved));
};

/** Why a password is refused, as a clause that follows "the password". It never quotes the password. */
export const passwordProblem = (text: string): string | undefined => {
  if (text === "") return "is empty";
  if (Buffer.byteLength(text) > MAX_PASSWORD_BYTES) return `is longer than ${MAX_PASSWORD_BYTES} bytes`;
  if (/\p{Cc}/u.test(text)) return "has a control character";
  if (/\p{Cs}/u.test(text)) return "is not valid UTF-8";
  return undefined;
};

/** A password from a file or a Secret, without one trailing line end. An error is a `passwordProblem`. */
export const parsePassword = (bytes: Buffer): Either.Either<Redacted.Redacted<string>, string> => {
  const text = bytes.toString();
  const password = text.replace(/\r?\n$/, "");
  const problem =
    passwordProblem(password) ?? (bytes.equals(Buffer.from(text)) ? undefined : "is not valid UTF-8");
  return problem ? Either.left(problem) : Either.right(Redacted.make(password));
};
