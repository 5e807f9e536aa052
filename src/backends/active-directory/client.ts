import { X509Certificate } from "node:crypto";
import { Effect, Either, ExecutionStrategy, Exit, Redacted, Scope } from "effect";
import type { ActiveDirectory } from "../../api/external-kdc.ts";
import type { RealmKeys } from "../../kerberos/realm-keys.ts";
import { type AdminClient, KdcError, type Throttle } from "../external/admin-client.ts";
import { makeAccounts } from "./accounts.ts";
import { makeConnection } from "./connection.ts";
import { readDomain, readRoot } from "./domain.ts";
import { bindError } from "./errors.ts";

export interface ActiveDirectoryOptions {
  readonly realm: string;
  readonly activeDirectory: ActiveDirectory;
  readonly keys: RealmKeys;
  /** As `name@domain`, `DOMAIN\name`, a distinguished name, or a bare name in the realm. */
  readonly username: string;
  readonly password: Redacted.Redacted<string>;
  /** Certificates as PEM. Without them, Node's built-in roots. */
  readonly ca?: string;
  /** The URL of the last connection. Domain controllers replicate with a delay, so it is tried first. */
  readonly preferredUrl?: string;
  readonly throttle: Throttle;
}

/** Node would skip what it cannot read, and take an empty text for its built-in roots. */
const checkCertificates = (ca: string) =>
  Effect.try({
    try: () => new X509Certificate(ca),
    catch: () =>
      new KdcError(
        "KdcUnreachable",
        "The Secret that activeDirectory.caSecretRef names has no certificate in PEM form. Convert a binary one with: openssl x509 -inform der",
      ),
  });

/** Gives the first server that answers and is fit to use. The others' connections are closed at once. */
const firstUsable = Effect.fnUntraced(function* (options: ActiveDirectoryOptions) {
  const { realm, activeDirectory, preferredUrl, ca, throttle } = options;
  const urls = new Set([
    ...activeDirectory.urls.filter((url) => url === preferredUrl),
    ...activeDirectory.urls,
  ]);
  const errors: Array<KdcError> = [];
  for (const url of urls) {
    const scope = yield* Scope.fork(yield* Effect.scope, ExecutionStrategy.sequential);
    const outcome = yield* makeConnection(url, ca, throttle).pipe(
      Effect.flatMap((connection) =>
        Effect.map(readRoot(connection, realm), (root) => ({ connection, root })),
      ),
      Scope.extend(scope),
      Effect.either,
    );
    if (Either.isRight(outcome)) return outcome.right;
    errors.push(outcome.left);
    yield* Scope.close(scope, Exit.void);
  }
  // A server that answered says more about the cause than one that is down.
  const { reason } = errors.find((error) => error.reason !== "KdcUnreachable") ?? errors[0]!;
  return yield* new KdcError(reason, errors.map(({ message }) => message).join(" "));
});

/** Sends the password once, to one server. Even a bind that got no answer may have counted towards a lockout. */
export const connectActiveDirectory = (
  options: ActiveDirectoryOptions,
): Effect.Effect<AdminClient, KdcError, Scope.Scope> =>
  Effect.gen(function* () {
    const { realm, activeDirectory, keys, ca } = options;
    const [given, password] = [options.username.trim(), Redacted.value(options.password)];
    // LDAP takes a bind without either of them for an anonymous one, and lets it succeed.
    if (given === "" || password === "") {
      const message = `The bind Secret's ${given === "" ? "username" : "password"} is empty. Fill it in.`;
      return yield* new KdcError("KdcAccessDenied", message);
    }
    const username = /[@\\=]/.test(given) ? given : `${given}@${realm}`;
    if (ca !== undefined) yield* checkCertificates(ca);

    const { connection, root } = yield* firstUsable(options);
    const bound = yield* connection.send((client) => client.bind(username, password));
    if (Either.isLeft(bound)) return yield* bindError(connection.url, username, bound.left);
    const unitDn = activeDirectory.organizationalUnit;
    return makeAccounts(connection, yield* readDomain(connection, root, { realm, username, unitDn }), keys);
  });
