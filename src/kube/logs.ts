import { Effect, Option, Stream } from "effect";
import { type KubeError, unreachable } from "./errors.ts";
import { Pod } from "./kind.ts";
import { locate } from "./paths.ts";
import type { Transport } from "./request.ts";

export interface LogOptions {
  readonly namespace: string;
  readonly pod: string;
  readonly container: string;
  readonly sinceSeconds?: number;
  /** Only so many lines from the end. */
  readonly tailLines?: number;
  /** Only so many bytes from the start, which may cut a line. */
  readonly limitBytes?: number;
  /** The log of the container's run before its last restart. */
  readonly previous?: boolean;
}

/**
 * A container's log, each line after its time and a space. The text is latin1, one character for each byte. Only a
 * line feed ends a line, so a carriage return in what a program logs cannot start another.
 */
export const logLines = (
  transport: Transport,
  { namespace, pod, ...query }: LogOptions,
  deadlineMs: number,
): Stream.Stream<string, KubeError> => {
  const request = locate("get", Pod, { namespace, name: pod }, { ...query, timestamps: true }, "log");
  const silent = () => unreachable(request, `no more of the answer within ${deadlineMs / 1000} s`);
  return Stream.unwrapScoped(
    Effect.gen(function* () {
      const response = yield* transport.open(request);
      yield* Effect.addFinalizer(() => Effect.sync(() => response.destroy()));
      const chunks = response.setEncoding("latin1")[Symbol.asyncIterator]() as AsyncIterator<string>;
      const next = Effect.tryPromise({
        try: () => chunks.next(),
        catch: (cause) => unreachable(request, cause),
      }).pipe(Effect.timeoutFail({ duration: deadlineMs, onTimeout: silent }));
      return Stream.paginateEffect("", (partial) =>
        Effect.map(next, ({ done, value }) => {
          if (done) return [partial ? [partial] : [], Option.none()] as const;
          const lines = (partial + value).split("\n");
          return [lines.slice(0, -1), Option.some(lines.at(-1)!)] as const;
        }),
      ).pipe(Stream.flattenIterables);
    }),
  );
};
