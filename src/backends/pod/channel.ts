import { Effect, Predicate } from "effect";
import type { Exec } from "../../kube/exec.ts";
import type { Failures } from "./connection.ts";

/** The script goes on stdin, which keeps it out of the URL and so out of audit logs. */
export const SESSION_COMMAND = ["bash", "-c", 'IFS= read -r -d "" script && eval "$script"'];

/** The stdin and stdout of a script that `SESSION_COMMAND` runs. */
export interface Channel<E> {
  /** The bytes before the next `end`, of which there may be `limit`. */
  readonly readUntil: (end: Buffer, limit: number) => Effect.Effect<Buffer, E>;
  /** Reads while it writes, since either side's buffers can fill. */
  readonly exchange: <A>(
    request: Buffer | Array<Buffer>,
    replies: Effect.Effect<A, E>,
  ) => Effect.Effect<A, E>;
}

export const oneLine = (text: string): string => text.trim().replace(/\s+/g, " ");

const EMPTY: Buffer = Buffer.alloc(0);

export const startScript = <E>(
  exec: Exec,
  script: Buffer,
  failures: Failures<E>,
): Effect.Effect<Channel<E>, E> => {
  const reworded = Effect.mapError(({ message }: Error) => failures.failed(message));
  const more = Effect.filterOrFail(reworded(exec.read), Predicate.isNotUndefined, () => failures.ended(exec));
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
      unread = safe === unread.length ? yield* more : Buffer.concat([unread.subarray(safe), yield* more]);
    }
    if (at < 0 || size + at > limit)
      return yield* Effect.fail(failures.failed(`The pod answered with more than ${limit} bytes`));
    const bytes = Buffer.concat([...searched, unread.subarray(0, at)]);
    unread = at + end.length === unread.length ? EMPTY : unread.subarray(at + end.length);
    return bytes;
  });

  return Effect.as(reworded(exec.write(Buffer.concat([script, Buffer.of(0)]))), {
    readUntil,
    exchange: (request, replies) =>
      Effect.zipRight(Effect.fork(Effect.ignore(Effect.forEach([request].flat(), exec.write))), replies),
  });
};
