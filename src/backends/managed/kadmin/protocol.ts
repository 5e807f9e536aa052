import { Effect } from "effect";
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
  readonly startKadmin: Call<void>;
  /** Runs command lines in the open kadmin.local, and returns what each printed. */
  readonly kadmin: (lines: ReadonlyArray<string>) => Call<ReadonlyArray<string>>;
}

/** The first inventory is the whole dump, so the limits on a realm's size stay well below this. */
export const MAX_REPLY_BYTES = 256 * 1024 * 1024;
const MAX_TEXT_BYTES = 8192;
const NUL = Buffer.of(0);
const PROMPT = Buffer.from("kadmin.local:  ");
const EMPTY: Buffer = Buffer.alloc(0);

const frame = ({ name, arguments: words = [], payload = EMPTY }: Request): Array<Buffer> => [
  Buffer.from(`${[name, payload.length, ...words].join(" ")}\n`),
  ...(payload.length > 0 ? [payload, Buffer.from("end\n")] : []),
];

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

  const exchange = <A>(request: Request, replies: Call<A>) =>
    channel.exchange(Buffer.concat(frame(request)), replies);

  const answer = Effect.map(readUntil(PROMPT, MAX_TEXT_BYTES), (bytes) => oneLine(bytes.toString()));

  return {
    ask: (request) => exchange(request, reply(request)),
    startKadmin: exchange({ name: "start_kadmin" }, answer),
    kadmin: (lines) => {
      if (lines.length === 0) return Effect.succeed([]);
      const payload = Buffer.from(`${lines.join("\n")}\n`);
      return exchange({ name: "kadmin", payload }, Effect.replicateEffect(answer, lines.length));
    },
  };
};

export const startProtocol = (exec: Exec, script: Buffer): Call<Protocol> =>
  Effect.map(startScript(exec, script, FAILURES), protocolOver);
