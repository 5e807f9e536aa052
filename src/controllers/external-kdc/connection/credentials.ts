import { Effect, Either, Redacted } from "effect";
import type { ActiveDirectory, ExternalKdc, Mit } from "../../../api/external-kdc.ts";
import { decodeKeytab } from "../../../kerberos/keytab.ts";
import { parsePassword } from "../../../kerberos/names.ts";
import type { KubeError } from "../../../kube/errors.ts";
import { Secret } from "../../../kube/kind.ts";
import { Kube } from "../../../kube/kube.ts";
import { parseCertificates } from "../../../runtime/certificates.ts";
import { Stall, Wait } from "../../../runtime/errors.ts";
import { isKeytabSecret } from "../../../servers/realm-secret.ts";

type Password = Redacted.Redacted<string>;

/** The section of the spec for the kind of KDC, with what its Secrets have. */
export type Login =
  | {
      readonly mit: Mit;
      readonly credentials: { readonly password: Password } | { readonly keytab: Redacted.Redacted<Buffer> };
    }
  | {
      readonly activeDirectory: ActiveDirectory;
      readonly username: string;
      readonly password: Password;
      readonly ca?: string;
    };

export interface Credentials {
  readonly login: Login;
  /** The Secret that has the password or the keytab. */
  readonly secret: string;
  /** Changes with that Secret and with the account that the spec names. It has nothing of the Secret's content. */
  readonly version: string;
}

/** An error is a clause that follows the name of the value, and never quotes it. */
type Parser<A> = (bytes: Buffer) => Either.Either<A, string>;

const BOM = Buffer.from("\uFEFF");

/** An editor's byte order mark would make a right password wrong, and count towards a lockout. */
export const parseLine: Parser<Password> = (bytes) =>
  Either.mapLeft(
    parsePassword(bytes.subarray(bytes.subarray(0, BOM.length).equals(BOM) ? BOM.length : 0)),
    (problem) => `${problem}. It must be one line of UTF-8, with no blank line after it`,
  );

export const parseUsername: Parser<string> = (bytes) =>
  Either.map(parseLine(bytes), (line) => Redacted.value(line).trim()).pipe(
    Either.filterOrLeft(
      (name) => name !== "",
      () => "is empty",
    ),
  );

const parseKeytab =
  (principal: string): Parser<Redacted.Redacted<Buffer>> =>
  (bytes) =>
    Either.mapLeft(
      decodeKeytab(bytes),
      ({ message }) => `cannot be read as a keytab: ${message.replace(/\.$/, "")}`,
    ).pipe(
      Either.filterOrLeft(
        (entries) => entries.some(({ name, realm }) => `${name}@${realm}` === principal),
        () => `has no key of ${principal}. Correct the keytab or spec.mit.adminPrincipal`,
      ),
      Either.map(() => Redacted.make(bytes)),
    );

const notFound = (message: string) => new Wait({ reason: "CredentialsNotFound", message });
const invalid = (message: string) => new Stall({ reason: "CredentialsInvalid", message });

const readSecret = Effect.fnUntraced(function* ({ metadata: { namespace } }: ExternalKdc, name: string) {
  const secret = yield* (yield* Kube).get(Secret, { namespace, name });
  if (!secret) return yield* notFound(`The Secret ${name} does not exist. Create it.`);
  if (isKeytabSecret(secret))
    return yield* invalid(`The Secret ${name} belongs to a Principals. Name one of your own.`);
  return secret;
});

const valueIn = <A>(
  { metadata, data }: Secret,
  key: string,
  parse: Parser<A>,
): Either.Either<A, Wait | Stall> =>
  data && Object.hasOwn(data, key)
    ? Either.mapLeft(parse(Buffer.from(data[key] ?? "", "base64")), (problem) =>
        invalid(`The value of ${key} in the Secret ${metadata.name} ${problem}.`),
      )
    : Either.left(notFound(`The Secret ${metadata.name} has no key ${key}. Add it.`));

const versionOf = ({ metadata }: Secret): string =>
  `${metadata.name} ${metadata.uid} ${metadata.resourceVersion}`;

const forMit = Effect.fnUntraced(function* (server: ExternalKdc, mit: Mit) {
  const { name, key } = mit.passwordSecretRef ?? mit.keytabSecretRef!;
  const { adminPrincipal } = mit;
  const principal = adminPrincipal.includes("@") ? adminPrincipal : `${adminPrincipal}@${server.spec.realm}`;
  const secret = yield* readSecret(server, name);
  const credentials = mit.passwordSecretRef
    ? { password: yield* valueIn(secret, key, parseLine) }
    : { keytab: yield* valueIn(secret, key, parseKeytab(principal)) };
  return { login: { mit, credentials }, secret: name, version: `${principal} ${key} ${versionOf(secret)}` };
});

const forActiveDirectory = Effect.fnUntraced(function* (
  server: ExternalKdc,
  activeDirectory: ActiveDirectory,
) {
  const { bindSecretRef, caSecretRef } = activeDirectory;
  const secret = yield* readSecret(server, bindSecretRef.name);
  const username = yield* valueIn(secret, "username", parseUsername);
  const password = yield* valueIn(secret, "password", parseLine);
  const ca =
    caSecretRef &&
    (yield* valueIn(yield* readSecret(server, caSecretRef.name), caSecretRef.key, parseCertificates));
  return {
    login: { activeDirectory, username, password, ca },
    secret: bindSecretRef.name,
    version: versionOf(secret),
  };
});

/** Reads and checks the Secrets that the spec names, so that a value which cannot be right is never sent. */
export const readCredentials = (
  server: ExternalKdc,
): Effect.Effect<Credentials, KubeError | Wait | Stall, Kube> =>
  server.spec.mit
    ? forMit(server, server.spec.mit)
    : forActiveDirectory(server, server.spec.activeDirectory!);
