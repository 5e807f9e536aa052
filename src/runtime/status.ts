import { Clock, Effect } from "effect";
import type { KubeError } from "../kube/errors.ts";
import { keyOf, type KubeObject } from "../kube/object.ts";
import type { Cache } from "./cache.ts";
import { type Condition, type Readiness, readinessConditions } from "./conditions.ts";
import { judge, type PassError } from "./errors.ts";
import { Events } from "./events.ts";
import { mergePatch } from "./merge-patch.ts";

interface WithStatus extends KubeObject {
  readonly status?: object;
}

interface WithConditions extends KubeObject {
  readonly status?: { readonly observedGeneration?: number; readonly conditions?: ReadonlyArray<Condition> };
}

type StatusCache<A extends KubeObject> = Pick<Cache<A>, "kind" | "get" | "patchStatus">;
type Fields<A extends WithConditions> = Omit<NonNullable<A["status"]>, "conditions" | "observedGeneration">;

/**
 * Makes the status exactly `status`, and says whether that took a write. An object that is gone, or was
 * recreated under the same name, is left alone. So are the fields in `others`, which another controller writes.
 */
export const writeStatus = <A extends WithStatus>(
  cache: StatusCache<A>,
  object: KubeObject,
  status: NonNullable<A["status"]>,
  others: ReadonlyArray<string> = [],
): Effect.Effect<boolean, KubeError> =>
  Effect.suspend(() => {
    const latest = cache.get(keyOf(object.metadata));
    if (!latest || latest.metadata.uid !== object.metadata.uid) return Effect.succeed(false);
    const present: Record<string, unknown> = { ...latest.status };
    const kept = Object.fromEntries(others.map((field) => [field, present[field]]));
    const patch = mergePatch(present, { ...status, ...kept });
    if (!patch) return Effect.succeed(false);
    // The patch is a difference, so it is right only for the version that it was made from.
    const metadata = { resourceVersion: latest.metadata.resourceVersion };
    return cache.patchStatus(object.metadata, { metadata, status: patch }).pipe(
      Effect.as(true),
      Effect.catchIf(
        (error) =>
          (error.status === 409 || error.status === 404) && cache.get(keyOf(object.metadata)) !== latest,
        () => writeStatus(cache, object, status, others),
      ),
    );
  });

/** Writes `fields` with the standard conditions, and reports a new reason in an event and in the log. */
export const report = <A extends WithConditions>(
  cache: StatusCache<A>,
  object: KubeObject,
  readiness: Readiness,
  fields: Fields<A>,
  others?: ReadonlyArray<string>,
): Effect.Effect<void, KubeError, Events> =>
  Effect.gen(function* () {
    const { state, reason, message } = readiness;
    const observedGeneration = object.metadata.generation;
    const previous = cache.get(keyOf(object.metadata))?.status?.conditions;
    const now = yield* Clock.currentTimeMillis;
    const conditions = readinessConditions(previous, readiness, observedGeneration, now);
    const status = { ...fields, observedGeneration, conditions } as NonNullable<A["status"]>;
    if (!(yield* writeStatus(cache, object, status, others))) return;

    const before = previous?.find(({ type }) => type === "Ready");
    if (before?.reason === reason && (state === "Ready" || before.message === message)) return;
    const events = yield* Events;
    yield* (state === "Ready" ? events.normal : events.warning)(cache.kind, object, reason, message);
    const log = state === "Stalled" ? Effect.logWarning : Effect.logInfo;
    yield* Effect.annotateLogs(log(message), { reason });
  });

/** For `Effect.tapError`: reports a failed pass, unless the error says nothing about the object. */
export const reportFailure = <A extends WithConditions>(
  cache: StatusCache<A>,
  object: KubeObject,
  error: PassError,
  fields: (readiness: Readiness) => Fields<A>,
): Effect.Effect<void, KubeError, Events> => {
  const { readiness } = judge(error);
  return readiness ? report(cache, object, readiness, fields(readiness)) : Effect.void;
};
