import { Effect, Schedule } from "effect";
import { Principalss, type RotationStatus, type StoredPrincipals } from "../api/principals.ts";
import { type Requests, requestsOf } from "../controllers/principals/spec/requests.ts";
import type { KubeError } from "../kube/errors.ts";
import { Kube } from "../kube/kube.ts";
import { keyOf, type Ref } from "../kube/object.ts";
import { CommandError, EXIT } from "./errors.ts";
import { progress } from "./output.ts";
import { readinessOf } from "./status/report.ts";

type Kind = keyof Requests;

/** What the request waits for, or undefined once it is done. A later request stands in for ours. */
const obstacleOf = (object: StoredPrincipals, kind: Kind): string | undefined => {
  const { phase, message, lastHandledRotate, lastHandledRekey } = object.status?.rotation ?? {};
  if (requestsOf(object)[kind] === (kind === "rekey" ? lastHandledRekey : lastHandledRotate)) {
    return kind === "rotate" && phase === "Staged" ? (message ?? "The next key is staged.") : undefined;
  }
  const standing = readinessOf(object);
  if (standing.suspended) return "The object is suspended. Set spec.suspend to false.";
  return standing.state === "Ready" ? "Waiting for the operator." : `${standing.reason}: ${standing.message}`;
};

const isPassing = ({ status }: KubeError): boolean => status === 0 || status === 429 || status >= 500;

/** Follows a request to its end, saying what it waits for. */
export const awaitRequest = (
  ref: Ref,
  kind: Kind,
  timeoutMs: number,
): Effect.Effect<RotationStatus, KubeError | CommandError, Kube> => {
  let said = "";
  const say = (line: string): Effect.Effect<void> => (line === said ? Effect.void : progress((said = line)));
  return Effect.gen(function* () {
    const kube = yield* Kube;
    for (;;) {
      const object = yield* kube.get(Principalss, ref).pipe(
        Effect.tapError((error) => (isPassing(error) ? say(error.message) : Effect.void)),
        Effect.retry({ while: isPassing, schedule: Schedule.spaced("2 seconds") }),
      );
      if (!object) return yield* new CommandError({ message: `Principals ${keyOf(ref)} was deleted.` });
      if (requestsOf(object)[kind] === undefined) {
        return yield* new CommandError({
          message: `The ${kind} annotation of Principals ${keyOf(ref)} was removed.`,
        });
      }
      const obstacle = obstacleOf(object, kind);
      if (obstacle === undefined) return object.status?.rotation ?? {};
      yield* Effect.zipRight(say(obstacle), Effect.sleep("500 millis"));
    }
  }).pipe(
    Effect.timeoutFail({
      duration: timeoutMs,
      onTimeout: () =>
        new CommandError({
          code: EXIT.timeout,
          message: `Not done after ${timeoutMs / 1000} s, but the request stands. ${said}`,
        }),
    }),
  );
};
