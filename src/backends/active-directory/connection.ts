import { isIP } from "node:net";
import tls from "node:tls";
import { Effect, Either, type Scope } from "effect";
import { BusyError, Client, type Entry, ResultCodeError, type SearchOptions, UnavailableError } from "ldapts";
import { KdcError, type Throttle } from "../external/admin-client.ts";
import { certificateError, wordsOf } from "./errors.ts";

const CONNECT_TIMEOUT_MS = 5000;
const OPERATION_TIMEOUT_MS = 30_000;

/** One TLS connection to one domain controller. Once it is lost, every operation fails. */
export interface Connection {
  readonly url: string;
  /** Runs one LDAP operation. A refusal is its result, and a server that does not serve is an error. */
  readonly send: <A>(
    operation: (client: Client) => Promise<A>,
  ) => Effect.Effect<Either.Either<A, ResultCodeError>, KdcError>;
}

/** It connects with its first operation. */
export const makeConnection = (
  url: string,
  ca: string | undefined,
  throttle: Throttle,
): Effect.Effect<Connection, KdcError, Scope.Scope> =>
  Effect.gen(function* () {
    let socket: tls.TLSSocket | undefined;
    // ldapts connects again by itself, and would then be anonymous or repeat the password.
    const connectOnce = (port: number, host: string): tls.TLSSocket => {
      if (socket) throw new Error("the connection was closed");
      // With rejectUnauthorized spelled out, no variable in the environment can turn the check off.
      socket = tls.connect({
        port,
        host,
        servername: isIP(host) ? undefined : host,
        ca,
        rejectUnauthorized: true,
      });
      return socket.setNoDelay();
    };
    const client = yield* Effect.try({
      try: () =>
        new Client({
          url,
          connectTimeout: CONNECT_TIMEOUT_MS,
          timeout: OPERATION_TIMEOUT_MS,
          createSecureConnection: connectOnce as typeof tls.connect,
        }),
      catch: () => new KdcError("KdcUnreachable", `${url} is not a valid URL. Correct activeDirectory.urls.`),
    });
    yield* Effect.addFinalizer(() => Effect.sync(() => socket?.destroy()));

    const failure = (error: Error): KdcError =>
      socket?.authorizationError
        ? certificateError(url, String(socket.authorizationError), error)
        : new KdcError("KdcUnreachable", `${url} does not answer: ${wordsOf(error)}.`);

    const send: Connection["send"] = (operation) =>
      throttle(1).pipe(
        Effect.zipRight(
          Effect.tryPromise({ try: () => operation(client), catch: (error) => error as Error }),
        ),
        Effect.matchEffect({
          onSuccess: (value) => Effect.succeed(Either.right(value)),
          onFailure: (error) =>
            error instanceof ResultCodeError &&
            !(error instanceof BusyError || error instanceof UnavailableError)
              ? Effect.succeed(Either.left(error))
              : Effect.fail(failure(error)),
        }),
      );
    return { url, send };
  });

/** Referrals to other domains and partitions are ignored. `remedy` follows the words of a refusal. */
export const search = (
  { url, send }: Connection,
  base: string,
  options: SearchOptions,
  remedy = "",
): Effect.Effect<ReadonlyArray<Entry>, KdcError> =>
  Effect.flatMap(
    send((client) => client.search(base, { ...options, explicitBufferAttributes: ["objectGUID"] })),
    Either.match({
      onRight: ({ searchEntries }) => Effect.succeed(searchEntries),
      onLeft: (error) =>
        Effect.fail(
          new KdcError("KdcRefused", `${url} refuses to read "${base}": ${wordsOf(error)}. ${remedy}`.trim()),
        ),
    }),
  );
