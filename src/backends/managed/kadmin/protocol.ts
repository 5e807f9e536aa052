import { Effect, Either } from "effect";
import type { Exec } from "../../../kube/exec.ts";
import { type Channel, oneLine, startScript } from "../../pod/channel.ts";
import type { Failures } from "../../pod/connection.ts";
import { type Call, KadminError, kadminError } from "./error.ts";

/** A call of a function in templates/session.sh, which lists the names that it accepts. */
export interface Request {
  readonly name: string;
  readonly arguments?: ReadonlyArray<string | number>;
  readonly payload?: Buffer;
}

/** A request ended with an error in the pod. Unlike after any other error, more requests may follow. */
export class RequestFailed extends KadminError {
  readonly stderr: string;
  constructor(name: string, stderr: string) {
    super({ message: `The request "${name}" failed in the KDC's pod: ${stderr}` });
    this.stderr = stderr;
  }
}

export const isRequestFailure = (error: unknown): error is RequestFailed => error instanceof RequestFailed;

/** The wire protocol of templates/session.sh. It allows one call at a time. */
export interface Protocol {
  readonly ask: (request: Request) => Call<Buffer>;
  /** For a request that prints one line for each of its `count` items. */
  readonly askEach: (request: Request, count: number) => Call<ReadonlyArray<string>>;
}

/** Left is the error text if the request ends with one. */
export const tryAsk = (protocol: Protocol, request: Request): Call<Either.Either<Buffer, string>> =>
  protocol.ask(request).pipe(
    Effect.map(Either.right),
    Effect.catchIf(isRequestFailure, ({ stderr }) => Effect.succeed(Either.left(stderr))),
  );

/** The first inventory is the whole dump, so the limits on a realm's size stay well below this. */
export const MAX_REPLY_BYTES = 256 * 1024 * 1024;
const MAX_TEXT_BYTES = 8192;
const MAX_COPIED_BYTES = 1024 * 1024;
const NUL = Buffer.of(0);
const EMPTY: Buffer = Buffer.alloc(0);

/** A request goes in one piece, which is quicker, unless that would copy a payload as large as a database. */
const frame = ({ name, arguments: words = [], payload = EMPTY }: Request): Buffer | Array<Buffer> => {
  const parts = [
    Buffer.from(`${[name, payload.length, ...words].join(" ")}\n`),
    ...(payload.length > 0 ? [payload, Buffer.from("end\n")] : []),
  ];
  return payload.length > MAX_COPIED_BYTES ? parts : Buffer.concat(parts);
};

export const FAILURES: Failures<KadminError> = {
  failed: kadminError,
  ended: (exec) =>
    kadminError(
      `The kadmin session ended: ${oneLine(exec.stderr()) || "another session took over, or the container stopped"}`,
    ),
  late: (operation, deadline) =>
    kadminError(`The KDC's pod did not finish the ${operation} within ${deadline}`),
};

const protocolOver = ({ readUntil, ...channel }: Channel<KadminError>): Protocol => {
  const reply = Effect.fnUntraced(function* ({ name }: Request) {
    const bytes = yield* readUntil(NUL, MAX_REPLY_BYTES);
    const trailer = (yield* readUntil(NUL, MAX_TEXT_BYTES)).toString();
    if (trailer.startsWith("0 ")) return bytes;
    const stderr = oneLine(trailer.replace(/^\d+ /, "")) || `status ${oneLine(trailer)}`;
    return yield* new RequestFailed(name, stderr);
  });

  const ask = (request: Request) => channel.exchange(frame(request), reply(request));

  return {
    ask,
    askEach: (request, count) =>
      Effect.flatMap(ask(request), (output) => {
        const answers = output.toString().split("\n").slice(0, -1).map(oneLine);
        return answers.length === count
          ? Effect.succeed(answers)
          : kadminError(`The request "${request.name}" got ${answers.length} answers instead of ${count}`);
      }),
  };
};

export const startProtocol = (exec: Exec, script: Buffer): Call<Protocol> =>
  Effect.map(startScript(exec, script, FAILURES), protocolOver);
