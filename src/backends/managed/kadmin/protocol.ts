import { Effect, Predicate } from "effect";
import type { Exec } from "../../../kube/exec.ts";
import { type Call, KadminError, kadminError } from "./error.ts";

/** The script goes on stdin, which keeps it out of the URL and so out of audit logs. */
export const SESSION_COMMAND = ["bash", "-c", 'IFS= read -r -d "" script && eval "$script"'];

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

const oneLine = (text: string) => text.trim().replace(/\s+/g, " ");

export const sessionEnded = (exec: Exec): KadminError =>
  kadminError(
    `The kadmin session ended: ${oneLine(exec.stderr()) || "another session took over, or the container stopped"}`,
  );

export const startProtocol = (exec: Exec, script: Buffer): Call<Protocol> => {
  const asKadminError = Effect.mapError(({ message }: Error) => kadminError(message));
  const send = (parts: ReadonlyArray<Buffer>) => asKadminError(exec.write(Buffer.concat(parts)));
  const more = Effect.filterOrFail(asKadminError(exec.read), Predicate.isNotUndefined, () =>
    sessionEnded(exec),
  );
  let unread = EMPTY;

  const readUntil = Effect.fnUntraced(function* (end: Buffer, limit: number) {
    const searched: Array<Buffer> = [];
    let size = 0;
    let at;
    while ((at = unread.indexOf(end)) < 0) {
      if (size + unread.length > limit) break;
      // The last bytes may be the start of `end`.
      const safe = Math.max(0, unread.length - end.length + 1);
      searched.push(unread.subarray(0, safe));
      size += safe;
      unread = Buffer.concat([unread.subarray(safe), yield* more]);
    }
    if (at < 0 || size + at > limit)
      return yield* kadminError(`The KDC's pod answered with more than ${limit} bytes`);
    const bytes = Buffer.concat([...searched, unread.subarray(0, at)]);
    unread = at + end.length === unread.length ? EMPTY : unread.subarray(at + end.length);
    return bytes;
  });

  const reply = Effect.fnUntraced(function* ({ name }: Request) {
    const bytes = yield* readUntil(NUL, MAX_REPLY_BYTES);
    const trailer = (yield* readUntil(NUL, MAX_TEXT_BYTES)).toString();
    if (trailer.startsWith("0 ")) return bytes;
    const stderr = oneLine(trailer.replace(/^\d+ /, "")) || `status ${oneLine(trailer)}`;
    return yield* new RequestFailed(name, stderr);
  });

  /** Reads while it writes, since either side's buffers can fill. */
  const exchange = <A>(request: Request, replies: Call<A>) =>
    Effect.zipRight(Effect.fork(Effect.ignore(send(frame(request)))), replies);

  const answer = Effect.map(readUntil(PROMPT, MAX_TEXT_BYTES), (bytes) => oneLine(bytes.toString()));

  return Effect.as(send([script, NUL]), {
    ask: (request) => exchange(request, reply(request)),
    startKadmin: exchange({ name: "start_kadmin" }, answer),
    kadmin: (lines) => {
      if (lines.length === 0) return Effect.succeed([]);
      const payload = Buffer.from(`${lines.join("\n")}\n`);
      return exchange({ name: "kadmin", payload }, Effect.replicateEffect(answer, lines.length));
    },
  });
};
