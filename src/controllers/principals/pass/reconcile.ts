import { Clock, Effect, Either } from "effect";
import { FINALIZER } from "../../../api/names.ts";
import type { StoredPrincipals } from "../../../api/principals.ts";
import type { Kube } from "../../../kube/kube.ts";
import { refOf } from "../../../kube/object.ts";
import type { Readiness } from "../../../runtime/conditions.ts";
import { type PassError, Retry, Stall, Wait } from "../../../runtime/errors.ts";
import type { Events } from "../../../runtime/events.ts";
import { hasFinalizer } from "../../../runtime/finalizer.ts";
import { report, reportFailure } from "../../../runtime/status.ts";
import type { Standing } from "../directory.ts";
import { type ParsedSpec, parseSpec } from "../spec/parse.ts";
import { secretsOf } from "../world.ts";
import type { Pass } from "./context.ts";
import { finalize } from "./finalize.ts";
import { convergeHeld, hold } from "./hold.ts";
import { detach } from "./publish.ts";
import { serve } from "./serve.ts";
import { isReady, standingFields } from "./status.ts";

type Result = Effect.Effect<void | { wakeAt?: number }, PassError, Kube | Events>;

// A connection to the KDC that is opened again at once is not worth a status write on every object.
const BLIP_MS = 3000;

const withoutServer = (
  { world }: Pass,
  object: StoredPrincipals,
  { server }: ParsedSpec,
  standing: Exclude<Standing, { _tag: "Available" }>,
  now: number,
): Result => {
  const waiting = (reason: string, message: string): Result => new Wait({ reason, message });
  switch (standing._tag) {
    case "Starting":
      return Effect.void;
    case "Paused":
      return isReady(object)
        ? Effect.void
        : waiting("ServerNotReady", `KrbServer ${server} is suspended or being restored.`);
    case "Unavailable":
      return isReady(object) && now < standing.since + BLIP_MS
        ? Effect.succeed({ wakeAt: standing.since + BLIP_MS })
        : waiting("ServerNotReady", `KrbServer ${server} is not ready: ${standing.cause}`);
    case "Deleted": {
      const watched = world.options.serverNamespaces ?? world.options.namespaces;
      const { namespace = "" } = refOf(server);
      if (watched && !watched.includes(namespace)) {
        return waiting(
          "ServerNotFound",
          `KrbServer ${server} is in a namespace where this operator runs no servers.`,
        );
      }
      return (
        world.servers.failure(namespace) ??
        waiting("ServerNotFound", `KrbServer ${server} does not exist. Create it, or name another.`)
      );
    }
  }
};

const suspended = ({ world }: Pass, object: StoredPrincipals): Result => {
  const readiness: Readiness = {
    state: object.status?.processed ? "Ready" : "Reconciling",
    reason: "Suspended",
    message: "What is published stays as it is. Set spec.suspend to false to go on.",
  };
  return report(world.objects, object, readiness, standingFields(world, object, readiness));
};

const dispatch = (pass: Pass, object: StoredPrincipals): Result =>
  Effect.gen(function* () {
    const { world, directory, key } = pass;
    const forbidden = world.secrets.failure(object.metadata.namespace);
    if (forbidden) return yield* forbidden;
    if (object.metadata.deletionTimestamp)
      return hasFinalizer(object, FINALIZER) ? yield* finalize(pass, object) : undefined;

    const read = parseSpec(object);
    if (Either.isLeft(read))
      return yield* Effect.zipRight(
        hold(pass),
        new Stall({ reason: "InvalidSpec", message: `${read.left}.` }),
      );
    const reading = read.right;
    const standing = directory.standingOf(reading.server);
    if (standing._tag === "Available" && !reading.spec.suspend) {
      // Whatever stopped the pass must not keep an entry that was removed or disabled logging in.
      return yield* Effect.tapError(serve(pass, object, reading, standing.desk), () =>
        Effect.ignore(convergeHeld(pass)),
      );
    }

    const detached = yield* Effect.either(
      reading.spec.deletionPolicy === "Retain" ? detach(world, secretsOf(world, key)) : Effect.void,
    );
    yield* Effect.zipRight(hold(pass), detached);
    if (reading.spec.suspend || standing._tag === "Available") return yield* suspended(pass, object);
    return yield* withoutServer(pass, object, reading, standing, yield* Clock.currentTimeMillis);
  });

/** One pass over one Principals, which may be gone. */
export const reconcile = (pass: Pass): Result => {
  const { world, key } = pass;
  const object = world.objects.get(key);
  if (!object) {
    world.podHosts.reserve(key, 0);
    return hold(pass);
  }
  const fields = (readiness: Readiness) => standingFields(world, object, readiness);
  return dispatch(pass, object).pipe(
    Effect.mapError((error) =>
      error._tag === "BackendError" ? new Retry({ reason: "ServerNotReady", message: error.message }) : error,
    ),
    Effect.tapError((error) => reportFailure(world.objects, object, error, fields)),
  );
};
