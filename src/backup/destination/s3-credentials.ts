import { Effect, Either, Redacted } from "effect";
import type { S3 } from "../../api/backup.ts";
import type { KubeError } from "../../kube/errors.ts";
import { Secret } from "../../kube/kind.ts";
import { Kube } from "../../kube/kube.ts";
import { parseCertificates } from "../../runtime/certificates.ts";
import { isKeytabSecret } from "../../servers/realm-secret.ts";
import { BackupError } from "../errors.ts";

export interface S3Credentials {
  readonly accessKeyId: Redacted.Redacted<string>;
  readonly secretAccessKey: Redacted.Redacted<string>;
  readonly ca?: string | undefined;
}

/** An error is a clause that follows the name of the value, and never quotes it. */
type Parser<A> = (bytes: Buffer) => Either.Either<A, string>;

/** An empty key would make the client send its requests unsigned. */
const parseKey: Parser<Redacted.Redacted<string>> = (bytes) => {
  const text = bytes.toString().trim();
  if (text === "") return Either.left("is empty");
  return /^[ -~]+$/.test(text) ? Either.right(Redacted.make(text)) : Either.left("must be one line of ASCII");
};

const readSecret = Effect.fnUntraced(function* (namespace: string | undefined, name: string) {
  const secret = yield* (yield* Kube).get(Secret, { namespace, name });
  if (!secret) return yield* new BackupError(`The Secret ${name} does not exist. Create it.`);
  if (isKeytabSecret(secret)) {
    return yield* new BackupError(`The Secret ${name} belongs to a Principals. Name one of your own.`);
  }
  return secret;
});

const valueIn = <A>(
  { metadata, data = {} }: Secret,
  key: string,
  parse: Parser<A>,
): Either.Either<A, BackupError> =>
  Object.hasOwn(data, key)
    ? Either.mapLeft(
        parse(Buffer.from(data[key] ?? "", "base64")),
        (problem) => new BackupError(`The value of ${key} in the Secret ${metadata.name} ${problem}.`),
      )
    : Either.left(new BackupError(`The Secret ${metadata.name} has no key ${key}. Add it.`));

/** These Secrets are the only source: the client has no other way to find credentials. */
export const readS3Credentials = (
  namespace: string | undefined,
  { credentialsSecretRef, caSecretRef }: S3,
): Effect.Effect<S3Credentials, BackupError | KubeError, Kube> =>
  Effect.gen(function* () {
    const secret = yield* readSecret(namespace, credentialsSecretRef.name);
    return {
      accessKeyId: yield* valueIn(secret, "AWS_ACCESS_KEY_ID", parseKey),
      secretAccessKey: yield* valueIn(secret, "AWS_SECRET_ACCESS_KEY", parseKey),
      ca:
        caSecretRef &&
        (yield* valueIn(yield* readSecret(namespace, caSecretRef.name), caSecretRef.key, parseCertificates)),
    };
  });
