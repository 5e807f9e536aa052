import { Deferred, Effect, Exit, Mailbox, type Scope } from "effect";
import WebSocket from "ws";
import type { Connection } from "./connection.ts";
import { type Action, type KubeError, parseStatus, refused, unreachable } from "./errors.ts";
import { Pod } from "./kind.ts";
import { locate } from "./paths.ts";
import { readBody } from "./request.ts";

export interface ExecOptions {
  readonly namespace: string;
  readonly pod: string;
  readonly container: string;
  /** It goes into the URL, and so into audit logs. Send secrets on stdin. */
  readonly command: ReadonlyArray<string>;
}

/** A running command. Closing its scope drops the connection. */
export interface Exec {
  /**
   * Completes when the bytes are sent, and no other write may begin until then. Unread output is bounded, so a large
   * write needs a concurrent `read`.
   */
  readonly write: (bytes: Uint8Array | string) => Effect.Effect<void, KubeError>;
  /** The next bytes of stdout, or `undefined` once the command has exited. Fails if the connection drops. */
  readonly read: Effect.Effect<Buffer | undefined, KubeError>;
  /** The end of stderr so far. */
  readonly stderr: () => string;
  /** The exit code. Fails if the connection drops. */
  readonly exit: Effect.Effect<number, KubeError>;
}

const [STDIN, STDOUT, STDERR, STATUS] = [0, 1, 2, 3];
const PROTOCOLS = ["v5.channel.k8s.io", "v4.channel.k8s.io"];
const FRAME_BYTES = 32 * 1024;
const MAX_UNREAD_BYTES = 4 * 1024 * 1024;
const MAX_STDERR = 4096;
const PING_MS = 5000;
const MAX_UNANSWERED_PINGS = 3;

const exitCode = (action: Action, text: string): Exit.Exit<number, KubeError> => {
  if (text.includes('"status":"Success"')) return Exit.succeed(0);
  const status = parseStatus(500, text);
  const code = status.details?.causes?.find((cause) => cause.reason === "ExitCode")?.message;
  return code === undefined ? Exit.fail(refused(action, status)) : Exit.succeed(Number(code));
};

/** Drops a connection that has gone silent. A paused socket cannot receive pongs, so it counts as alive. */
const keepAlive = (socket: WebSocket, onSilence: () => void): void => {
  let unanswered = 0;
  const alive = (): void => void (unanswered = 0);
  const timer = setInterval(() => {
    if (socket.isPaused) alive();
    if (unanswered++ < MAX_UNANSWERED_PINGS) socket.ping();
    else onSilence();
  }, PING_MS);
  socket.on("pong", alive).on("message", alive);
  socket.on("close", () => clearInterval(timer));
};

const attach = (
  socket: WebSocket,
  action: Action,
  exit: Deferred.Deferred<number, KubeError>,
  stdout: Mailbox.Mailbox<Buffer>,
  via: string | undefined,
): Exec => {
  let unreadBytes = 0;
  let stderr = "";

  const end = (result: Exit.Exit<number, KubeError>): void => {
    Deferred.unsafeDone(exit, result);
    stdout.unsafeDone(Exit.void);
    socket.terminate();
  };
  const drop = (cause: unknown): void => end(Exit.fail(unreachable(action, cause, via)));
  // The status can overtake the last output, so it counts only when the server closes.
  let status = "";
  socket.on("close", () => (status ? end(exitCode(action, status)) : drop("the connection was closed")));
  socket.on("error", drop);
  socket.on("open", () => keepAlive(socket, () => drop("the connection went silent")));
  socket.on("unexpected-response", (_, response) => {
    response.on("error", drop);
    readBody(response, (body) =>
      end(Exit.fail(refused(action, parseStatus(response.statusCode ?? 0, body)))),
    );
  });
  socket.on("message", (frame: Buffer) => {
    const bytes = frame.subarray(1);
    if (frame[0] === STATUS) status = (status + bytes.toString()).slice(0, MAX_STDERR);
    if (frame[0] === STDERR) stderr = (stderr + bytes.toString()).slice(-MAX_STDERR);
    if (frame[0] !== STDOUT || bytes.length === 0) return;
    unreadBytes += bytes.length;
    if (unreadBytes > MAX_UNREAD_BYTES) socket.pause();
    stdout.unsafeOffer(bytes);
  });

  const read = Effect.flatMap(stdout.takeAll, ([chunks]) => {
    if (chunks.length === 0) return Effect.as(Deferred.await(exit), undefined);
    const bytes = Buffer.concat([...chunks]);
    unreadBytes -= bytes.length;
    if (socket.isPaused) socket.resume();
    return Effect.succeed(bytes);
  });

  const write: Exec["write"] = (data) =>
    Effect.async((resume) => {
      const bytes = typeof data === "string" ? Buffer.from(data) : data;
      // Each frame waits for the one before it, since the socket keeps two copies of all that it has yet to send.
      const sendFrom = (at: number): void => {
        if (at >= bytes.length) return resume(Effect.void);
        socket.send(Buffer.concat([Buffer.of(STDIN), bytes.subarray(at, at + FRAME_BYTES)]), (error) => {
          if (error) resume(Effect.fail(unreachable(action, "the connection was closed")));
          else sendFrom(at + FRAME_BYTES);
        });
      };
      sendFrom(0);
    });

  return { write, read, stderr: () => stderr, exit: Deferred.await(exit) };
};

export const exec = (
  connection: Connection,
  options: ExecOptions,
  deadlineMs: number,
): Effect.Effect<Exec, KubeError, Scope.Scope> =>
  Effect.gen(function* () {
    const query = { container: options.container, stdin: true, stdout: true, stderr: true };
    const action = locate("get", Pod, { namespace: options.namespace, name: options.pod }, query, "exec");
    const command = options.command.map((word) => `&command=${encodeURIComponent(word)}`).join("");
    const url = connection.server.href.replace(/^http/, "ws").replace(/\/$/, "") + action.path + command;
    const credentials = yield* Effect.mapError(connection.credentials, (error) => unreachable(action, error));
    const exit = yield* Deferred.make<number, KubeError>();
    const settings = { ...credentials, perMessageDeflate: false, maxPayload: MAX_UNREAD_BYTES };

    const stdout = yield* Mailbox.make<Buffer>();
    const opened = yield* Effect.makeLatch();
    const { socket, running } = yield* Effect.acquireRelease(
      Effect.sync(() => {
        const socket = new WebSocket(url, PROTOCOLS, settings as WebSocket.ClientOptions);
        socket.on("open", () => opened.unsafeOpen()).on("close", () => opened.unsafeOpen());
        socket.on("unexpected-response", (_, { statusCode }) => {
          if (statusCode === 401) connection.forgetCredentials(credentials);
        });
        return { socket, running: attach(socket, action, exit, stdout, connection.via) };
      }),
      ({ socket }) => Effect.sync(() => socket.terminate()),
    );
    yield* Effect.timeoutFail(opened.await, {
      duration: deadlineMs,
      onTimeout: () => unreachable(action, `no answer within ${deadlineMs / 1000} s`, connection.via),
    });
    if (socket.readyState === WebSocket.CLOSED) yield* running.exit;
    return running;
  });
