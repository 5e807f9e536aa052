import { Effect } from "effect";
import { Principalss } from "../../api/principals.ts";
import type { KubeError } from "../../kube/errors.ts";
import { Kube } from "../../kube/kube.ts";
import { progress } from "../output.ts";
import type { Server } from "../realm/server.ts";
import { listVisible, someOf } from "../realm/visible.ts";
import type { Rotation } from "./row.ts";
import { makeSchedule, type Scheduled } from "./schedule.ts";

/** Reads the Principals objects for their schedules. `namespaces` is run only if not all may be read. */
export const readSchedule = <E>(
  server: Server,
  namespaces: Effect.Effect<Iterable<string>, E>,
  now: number,
): Effect.Effect<(principal: Scheduled) => Rotation, KubeError | E, Kube> =>
  Effect.gen(function* () {
    const kube = yield* Kube;
    const { items, forbidden } = yield* listVisible(
      (namespace) => kube.list(Principalss, { namespace }),
      namespaces,
    );
    if (forbidden.length > 0)
      yield* progress(
        `You may not list Principals in ${someOf(forbidden)}, so next rotations there are unknown.`,
      );
    const schedule = makeSchedule(server, items, now);
    return (principal) =>
      forbidden.includes(principal.namespace) && !principal.isStaged
        ? { rotation: "unknown" }
        : schedule(principal);
  });
