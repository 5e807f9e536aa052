import { Effect, Either } from "effect";
import { serverKey } from "../../api/servers.ts";
import { type ObjectKey, refOf } from "../../kube/object.ts";
import type { RealmState } from "../../realm/realm.ts";
import { RealmRegistry } from "../../realm/registry.ts";
import type { Readiness } from "../../runtime/conditions.ts";
import { judge, type PassError, Wait } from "../../runtime/errors.ts";
import { OwnedObjects } from "../../servers/objects/owned-objects.ts";
import { mostPressing, READY, suspended } from "../../servers/status.ts";
import { Caches } from "./caches.ts";
import { finalize } from "./finalize.ts";
import { serve } from "./serve.ts";
import { Sessions } from "./sessions.ts";
import { writeStatus } from "./status.ts";
import { decodeServer } from "./validate.ts";

/** The error that ends the pass. It wakes the server as soon as any of the problems asks for that. */
const withEarliestWake = (problem: PassError, problems: ReadonlyArray<PassError>): PassError => {
  const { next, readiness } = judge(problem);
  const times = problems.map(judge).flatMap(({ next }) => (next._tag === "Done" && next.wakeAt) || []);
  return next._tag === "Done" && readiness && times.length > 0
    ? new Wait({ reason: readiness.reason, message: readiness.message, wakeAt: Math.min(...times) })
    : problem;
};

/** One pass over one ExternalKdc. Whether it succeeds or fails, the outcome goes into the status. */
export const reconcile = Effect.fnUntraced(function* (key: ObjectKey) {
  const [{ servers }, sessions, registry] = yield* Effect.all([Caches, Sessions, RealmRegistry]);
  const stored = servers.get(key);
  const session = sessions.get(key);
  /** The realm's writer ends first, so that the connection is not closed under it. */
  const stop = Effect.fnUntraced(function* (state: RealmState) {
    if (session) yield* session.connection.resumeCalls;
    yield* registry.setState(serverKey("ExternalKdc", refOf(key)), state);
    if (session) yield* session.connection.close;
  });

  const wasRecreated = session && session.server.metadata.uid !== stored?.metadata.uid;
  if (!stored || stored.metadata.deletionTimestamp || wasRecreated) {
    yield* Effect.zipRight(stop({ _tag: "Deleted" }), sessions.close(key));
    (yield* OwnedObjects).forget(key);
  }
  if (!stored) return;

  const decoded = decodeServer(stored);
  const spec = Either.getOrUndefined(decoded)?.spec;
  const report = (readiness: Readiness | undefined) =>
    readiness ? writeStatus(stored, spec, readiness) : Effect.void;

  if (stored.metadata.deletionTimestamp)
    return yield* Effect.tapError(finalize(stored, spec), (error) => report(judge(error).readiness));
  if (spec?.suspend)
    return yield* Effect.zipRight(
      stop({ _tag: "Paused" }),
      report(suspended(stored.status?.processed === true)),
    );

  const problems = yield* serve(stored, decoded);
  // A conflict says nothing of the object, and must not keep refused credentials out of the status.
  const shown = mostPressing(problems.filter((problem) => judge(problem).readiness));
  const problem = mostPressing(problems);
  yield* report(problem ? shown && judge(shown).readiness : READY);
  if (problem) yield* Effect.fail(withEarliestWake(problem, problems));
});
