import type { IncomingMessage } from "node:http";
import type { V1Status } from "@kubernetes/client-node";
import { Chunk, Effect, Option, Stream } from "effect";
import { type KubeError, refused, unreachable } from "./errors.ts";
import type { Request, Transport } from "./request.ts";

export interface WatchEvent<A> {
  /** A bookmark's object has only `metadata.resourceVersion`. */
  readonly type: "ADDED" | "MODIFIED" | "DELETED" | "BOOKMARK";
  readonly object: A;
}

type Line<A> = WatchEvent<A> | { readonly type: "ERROR"; readonly object: V1Status };

/** How long after the server should have ended a watch the client gives up on it. */
const GRACE_SECONDS = 10;

const events = <A>(request: Request, response: IncomingMessage): Stream.Stream<WatchEvent<A>, KubeError> => {
  const chunks = response.setEncoding("utf8")[Symbol.asyncIterator]() as AsyncIterator<string>;
  let partial = "";
  let failure: KubeError | undefined;

  const parse = (text: string): Array<WatchEvent<A>> => {
    const lines = text.split("\n");
    lines[0] = partial + lines[0];
    partial = lines.pop() ?? "";
    const parsed: Array<WatchEvent<A>> = [];
    try {
      for (const line of lines.filter(Boolean)) {
        const event = JSON.parse(line) as Line<A>;
        if (event.type === "ERROR") failure = refused(request, event.object);
        else if (!failure) parsed.push(event);
      }
    } catch {
      failure = unreachable(request, "an event is not JSON");
    }
    return parsed;
  };

  const read = Effect.tryPromise({
    try: () => chunks.next(),
    catch: (cause) => Option.some(unreachable(request, cause)),
  }).pipe(
    Effect.flatMap((next) =>
      next.done ? Effect.fail(Option.none()) : Effect.succeed(Chunk.unsafeFromArray(parse(next.value))),
    ),
  );
  return Stream.repeatEffectChunkOption(
    Effect.suspend(() => (failure ? Effect.fail(Option.some(failure)) : read)),
  );
};

/** One watch request. It ends when the server closes it, and fails on an error event such as 410. */
export const watchOnce = <A>(
  transport: Transport,
  request: Request,
  timeoutSeconds: number,
): Stream.Stream<WatchEvent<A>, KubeError> =>
  Stream.unwrapScoped(
    Effect.gen(function* () {
      const response = yield* transport.open(request);
      const overdue = setTimeout(
        () => response.destroy(new Error("the watch outlived its timeout")),
        (timeoutSeconds + GRACE_SECONDS) * 1000,
      );
      response.on("close", () => clearTimeout(overdue));
      yield* Effect.addFinalizer(() => Effect.sync(() => response.destroy()));
      return events<A>(request, response);
    }),
  );
