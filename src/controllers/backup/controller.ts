import { Effect } from "effect";
import type { KubeError } from "../../kube/errors.ts";
import type { Kube } from "../../kube/kube.ts";
import { runController } from "../../runtime/controller.ts";
import type { Events } from "../../runtime/events.ts";
import type { CacheScope } from "../../servers/caches.ts";
import type { BackupIo } from "./io.ts";
import { exposeMetrics } from "./metrics.ts";
import { reconcile } from "./reconcile.ts";
import { BackupState } from "./state.ts";

// A pass mostly waits, at worst for a destination that does not answer, and many servers may share that one.
const CONCURRENCY = 256;

/** The controller of scheduled backups, which writes only `status.backup`. Runs until interrupted. */
export const runBackupController = (
  scope: CacheScope,
): Effect.Effect<never, KubeError, Kube | BackupIo | Events> =>
  Effect.gen(function* () {
    const { servers } = yield* BackupState;
    yield* exposeMetrics(servers);
    return yield* runController({ name: "backup", cache: servers, concurrency: CONCURRENCY, reconcile });
  }).pipe(Effect.scoped, Effect.provide(BackupState.layer(scope)));
