import { Effect } from "effect";
import { FINALIZER } from "../../../api/names.ts";
import { Principalss, type StoredPrincipals } from "../../../api/principals.ts";
import type { KubeError } from "../../../kube/errors.ts";
import type { Secret } from "../../../kube/kind.ts";
import type { Kube } from "../../../kube/kube.ts";
import type { BackendError } from "../../../realm/backend.ts";
import { Retry, Wait } from "../../../runtime/errors.ts";
import { isKindTerminating, removeFinalizer } from "../../../runtime/finalizer.ts";
import { concernedWith } from "../claims.ts";
import type { Desk } from "../directory.ts";
import { recordHeaderOf } from "../secrets/record.ts";
import { isOfTwinRealm } from "../secrets/tenure.ts";
import { retains, validSpecOf } from "../spec/parse.ts";
import { planFor, secretsOf } from "../world.ts";
import { claimantOf, type Pass } from "./context.ts";
import { convergeHeld } from "./hold.ts";
import { detach, removeSecret } from "./publish.ts";

/** Revokes or retains the principals, then deals with the Secrets, then lets the object go. */
export const finalize = (
  pass: Pass,
  object: StoredPrincipals,
): Effect.Effect<void, KubeError | BackendError | Wait | Retry, Kube> =>
  Effect.gen(function* () {
    const { world, directory, key } = pass;
    const reading = validSpecOf(object);
    const retain = retains(object) || (yield* isKindTerminating(Principalss));
    if (world.objects.get(key) !== object) return;
    world.departures.set(object, retain);
    if (retain) yield* detach(world, secretsOf(world, key));

    // Before any wait, so that a server which is down holds up no revocation in another.
    const wanted = (desk: Desk): Iterable<string> =>
      reading && desk === directory.deskOf(reading.server)
        ? planFor(desk, object, reading).wanted.keys()
        : [];
    const outcomes = yield* convergeHeld(pass, wanted);

    const servers = [
      reading?.server,
      ...secretsOf(world, key).map((secret) => recordHeaderOf(secret)?.server),
    ];
    for (const server of new Set(servers.filter((name) => name !== undefined))) {
      const standing = directory.standingOf(server);
      const wasReached = standing._tag === "Available" && outcomes.some(([desk]) => desk === standing.desk);
      if (wasReached || standing._tag === "Deleted") continue;
      const message = `Deletion waits for KrbServer ${server}, which is not ready or is suspended. It goes on once that is ready or deleted.`;
      yield* new Wait({ reason: "ServerNotReady", message });
    }

    const home = reading && directory.deskOf(reading.server);
    const sharers: Array<string> = [];
    for (const [desk, { verdicts }] of outcomes) {
      for (const [name, verdict] of verdicts) {
        if (verdict._tag === "Refused" && verdict.exists && !retain) {
          const { reason, message } = verdict.cause;
          yield* new Retry({ reason, message: `Deletion waits for the principal ${name}: ${message}` });
        }
        sharers.push(...concernedWith(desk, object.metadata.namespace, name));
      }
    }
    if (world.objects.get(key) !== object) return;

    const isOurs = (secret: Secret): boolean =>
      !home || !isOfTwinRealm(secret, claimantOf(pass, object, home));
    const doomed = retain ? [] : secretsOf(world, key).filter(isOurs);
    yield* Effect.forEach(doomed, (secret) => removeSecret(world, secret), {
      concurrency: 32,
      discard: true,
    });
    yield* removeFinalizer(world.objects, object, FINALIZER);
    pass.wake.later(sharers.filter((other) => other !== key));
  });
