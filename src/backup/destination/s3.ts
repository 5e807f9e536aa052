import { createHash } from "node:crypto";
import { Duration, Effect, Predicate, Redacted } from "effect";
import type { AWSHeaders, S3mini } from "s3mini";
import type { S3 } from "../../api/backup.ts";
import { BackupError, UnreachableError } from "../errors.ts";
import { type Destination, SHORT_DEADLINE, TRANSFER_DEADLINE } from "./destination.ts";
import { fetchOver, type Route } from "./http.ts";
import type { S3Credentials } from "./s3-credentials.ts";

// The library is loaded on demand, because most operators and commands never need it.
const library = Effect.promise(() => import("s3mini"));

const KEYS = "Check the Secret in credentialsSecretRef";
const REGION = "Check region and endpoint";
const HOST = "Check the host name in endpoint";
const CA = "Check the certificates in caSecretRef";

/** By S3's error code, or by Node's. */
const REMEDIES = new Map([
  [
    "AccessDenied",
    "The credentials must allow listing the bucket, and writing, reading and deleting objects",
  ],
  ["InvalidAccessKeyId", KEYS],
  ["SignatureDoesNotMatch", KEYS],
  ["AuthorizationHeaderMalformed", REGION],
  ["PermanentRedirect", REGION],
  ["TemporaryRedirect", REGION],
  ["RequestTimeTooSkewed", "Check the clocks"],
  ["DEPTH_ZERO_SELF_SIGNED_CERT", CA],
  ["SELF_SIGNED_CERT_IN_CHAIN", CA],
  ["UNABLE_TO_VERIFY_LEAF_SIGNATURE", CA],
  ["UNABLE_TO_GET_ISSUER_CERT_LOCALLY", CA],
  ["CERT_SIGNATURE_FAILURE", CA],
  ["ENOTFOUND", HOST],
  ["EAI_AGAIN", HOST],
  ["ERR_TLS_CERT_ALTNAME_INVALID", HOST],
  ["ECONNREFUSED", "Check that the service runs, and the port in endpoint"],
  ["EPROTO", "Check whether the endpoint is http or https"],
]);

/** Passes on only the codes, since the text of a service's refusal can quote the access key. */
const failure = (cannot: string, error: unknown): BackupError => {
  if (error instanceof BackupError) return new BackupError(`${cannot}: ${error.message}`);
  const { status, code, message } = error as { status?: number; code?: unknown; message?: string };
  const word = typeof code === "string" && /^\w{1,64}$/.test(code) && code !== "Unknown" ? code : undefined;
  const remedy = word && REMEDIES.has(word) ? ` ${REMEDIES.get(word)}.` : "";
  if (status !== undefined)
    return new BackupError(`${cannot}: HTTP ${status}${word ? ` ${word}` : ""}.${remedy}`);
  return new UnreachableError(`${cannot}: ${word ?? message}.${remedy}`);
};

export const s3Destination = (
  { endpoint, region, bucket, prefix = "" }: S3,
  { accessKeyId, secretAccessKey, ca }: S3Credentials,
  dial?: Route["dial"],
): Destination => {
  const url = `${endpoint.replace(/\/$/, "")}/${bucket}`;
  const keys = { accessKeyId: Redacted.value(accessKeyId), secretAccessKey: Redacted.value(secretAccessKey) };

  const call = <A>(
    action: string,
    deadline: Duration.DurationInput,
    request: (client: S3mini) => Promise<A>,
  ) => {
    const cannot = `Cannot ${action} ${url}`;
    return Effect.flatMap(library, ({ S3mini }) =>
      Effect.tryPromise({
        try: async (signal) =>
          request(new S3mini({ ...keys, endpoint: url, region, fetch: fetchOver({ ca, dial }, signal) })),
        catch: (error) => failure(cannot, error),
      }),
    ).pipe(
      Effect.timeoutFail({
        duration: deadline,
        onTimeout: () => new UnreachableError(`${cannot}: no answer within ${Duration.format(deadline)}.`),
      }),
    );
  };
  const orMissing =
    (message: string) =>
    <A, E>(request: Effect.Effect<A | null, E>) =>
      Effect.filterOrFail(request, Predicate.isNotNull, () => new BackupError(message));

  return {
    list: call("list", SHORT_DEADLINE, (client) =>
      client.listObjects("/", prefix, undefined, { delimiter: "/" }),
    ).pipe(
      orMissing(`The bucket ${url} does not exist. Create it.`),
      Effect.map((objects) => objects.map(({ Key }) => Key.slice(prefix.length))),
    ),
    read: (name) =>
      call("read from", TRANSFER_DEADLINE, (client) => client.getObjectArrayBuffer(prefix + name)).pipe(
        orMissing(`The bucket ${url} has no ${prefix}${name}.`),
        Effect.map((bytes) => Buffer.from(bytes)),
      ),
    write: (name, file) => {
      // The service refuses a body that does not match, and a bucket with Object Lock requires the header.
      const digest = { "content-md5": createHash("md5").update(file).digest("base64") } as AWSHeaders;
      return Effect.asVoid(
        call("write to", TRANSFER_DEADLINE, (client) =>
          client.putObject(prefix + name, file, undefined, undefined, digest),
        ),
      );
    },
    remove: (name) =>
      Effect.asVoid(call("delete from", SHORT_DEADLINE, (client) => client.deleteObject(prefix + name))),
  };
};
