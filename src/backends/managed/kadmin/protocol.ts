import { readFileSync } from "node:fs";
import { Effect, Either } from "effect";
import type { Exec } from "../../../kube/exec.ts";
import { templatePath } from "../../templates.ts";
import { KadminError } from "./error.ts";

/** The script goes on stdin, which keeps it out of the URL and so out of audit logs. */
export const SESSION_COMMAND = ["bash", "-c", 'IFS= read -r -d "" script && eval "$script"'];

/** A function of templates/session.sh or templates/scripts/volume.sh. */
export interface Request {
  readonly name:
    | ("lock" | "volume" | "position" | "dump" | "inventory" | "update" | "seed" | "replace")
    | ("examine" | "mend_log" | "set_aside" | "freshness" | "primary_epoch" | "verified")
    | ("mend_lockouts" | "space" | "reserve");
  readonly arguments?: ReadonlyArray<string | number>;
  readonly payload?: Buffer;
}

/** The wire protocol of templates/session.sh. One call at a time, and none after a failure. */
export interface Protocol {
  /** Sends the requests together, and returns their outputs. */
  readonly ask: <const R extends ReadonlyArray<Request>>(
    ...requests: R
  ) => Effect.Effect<{ [K in keyof R]: Buffer }, KadminError>;
  /** Sends a request that may fail without ending the session. Left: the pod's words. */
  readonly attempt: (request: Request) => Effect.Effect<Either.Either<Buffer, string>, KadminError>;
  readonly startKadmin: Effect.Effect<void, KadminError>;
  /** Runs command lines in the open kadmin.local, and returns what each printed. */
  readonly kadmin: (lines: ReadonlyArray<string>) => Effect.Effect<ReadonlyArray<string>, KadminError>;
}

/** The first inventory is the whole dump, so the limits on a realm's size stay well below this. */
export const MAX_REPLY_BYTES = 256 * 1024 * 1024;
const MAX_TEXT_BYTES = 8192;
const NUL = Buffer.of(0);
const PROMPT = Buffer.from("kadmin.local:  ");
const EMPTY: Buffer = Buffer.alloc(0);

const frame = (words: ReadonlyArray<string | number>, payload: Buffer = EMPTY): Array<Buffer> => [
  Buffer.from(`${[words[0], payload.length, ...words.slice(1)].join(" ")}\n`),
  ...(payload.length > 0 ? [payload, Buffer.from("end\n")] : []),
];

const framed = (request: Request): Array<Buffer> =>
  frame([request.name, ...(request.arguments ?? [])], request.payload);

const oneLine = (text: string): string => text.trim().replace(/\s+/g, " ");

export const startProtocol = (exec: Exec): Effect.Effect<Protocol, KadminError> => {
  const lost = ({ message }: { readonly message: string }): KadminError => new KadminError({ message });
  const send = (parts: ReadonlyArray<Buffer>) => Effect.mapError(exec.write(Buffer.concat(parts)), lost);
  let unread = EMPTY;

  const more = Effect.flatMap(Effect.mapError(exec.read, lost), (bytes) => {
    if (bytes) return Effect.succeed(bytes);
    const cause = oneLine(exec.stderr()) || "another session took over, or the container stopped";
    return Effect.fail(new KadminError({ message: `The kadmin session ended: ${cause}` }));
  });

  const readUntil = (end: Buffer, limit: number): Effect.Effect<Buffer, KadminError> =>
    Effect.gen(function* () {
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
      if (at < 0 || size + at > limit) {
        return yield* new KadminError({ message: `The KDC's pod answered with more than ${limit} bytes` });
      }
      const bytes = Buffer.concat([...searched, unread.subarray(0, at)]);
      unread = at + end.length === unread.length ? EMPTY : unread.subarray(at + end.length);
      return bytes;
    });

  const reply: Effect.Effect<Either.Either<Buffer, string>, KadminError> = Effect.gen(function* () {
    const bytes = yield* readUntil(NUL, MAX_REPLY_BYTES);
    const trailer = (yield* readUntil(NUL, MAX_TEXT_BYTES)).toString();
    if (trailer.startsWith("0 ")) return Either.right(bytes);
    return Either.left(oneLine(trailer.replace(/^\d+ /, "")) || `status ${oneLine(trailer)}`);
  });

  const output = ({ name }: Request): Effect.Effect<Buffer, KadminError> =>
    Effect.flatMap(
      reply,
      Either.mapLeft(
        (cause) => new KadminError({ message: `The request "${name}" failed in the KDC's pod: ${cause}` }),
      ),
    );

  /** Reads while it writes, since either side's buffers can fill. */
  const exchange = <A>(parts: ReadonlyArray<Buffer>, replies: Effect.Effect<A, KadminError>) =>
    Effect.zipRight(Effect.fork(Effect.ignore(send(parts))), replies);

  const answer = Effect.map(readUntil(PROMPT, MAX_TEXT_BYTES), (bytes) => oneLine(bytes.toString()));

  const channel: Protocol = {
    ask: (...requests) =>
      exchange(
        requests.flatMap(framed),
        Effect.forEach(requests, output) as Effect.Effect<never, KadminError>,
      ),
    attempt: (request) => exchange(framed(request), reply),
    startKadmin: exchange(frame(["start"]), Effect.asVoid(answer)),
    kadmin: (lines) =>
      lines.length === 0
        ? Effect.succeed([])
        : exchange(
            frame(["kadmin"], Buffer.from(`${lines.join("\n")}\n`)),
            Effect.forEach(lines, () => answer),
          ),
  };
  const scripts = ["scripts/volume.sh", "session.sh"].map((name) => readFileSync(templatePath(name)));
  return Effect.as(send([...scripts, NUL]), channel);
};
