import { Clock, Effect, Either } from "effect";
import type { BackupSpec, BackupStatus } from "../../api/backup.ts";
import { decodeKrbServerSpec, type KrbServer, type StoredKrbServer } from "../../api/krb-server.ts";
import { RESTORING_ANNOTATION } from "../../api/names.ts";
import { deletePod } from "../../backup/destination/pod.ts";
import { keyOf, type ObjectKey } from "../../kube/object.ts";
import { timestamp } from "../../runtime/conditions.ts";
import { parseSchedule, type Schedule } from "../../runtime/window.ts";
import { dueSince, nextBackup, settingsHashOf } from "./schedule.ts";
import { BackupState } from "./state.ts";
import { reportFailure, reportStored, writeBackupStatus } from "./status.ts";
import { type BackupRequest, storeAndPrune } from "./store.ts";

/** One pass over one KrbServer. A failed backup goes into `status.backup`, and never into the conditions. */
export const reconcile = Effect.fnUntraced(function* (key: ObjectKey) {
  const { servers, retries } = yield* BackupState;
  const stored = servers.get(key);
  if (!stored || stored.metadata.deletionTimestamp) return retries.forget(key);
  // A status always has Ready, so the server controller writes it first.
  if (!stored.status?.conditions) return;

  if (!(stored.spec as { backup?: unknown } | undefined)?.backup) {
    if (!stored.status?.backup) return;
    yield* deletePod(stored, "backup");
    return yield* writeBackupStatus(stored, undefined);
  }
  const valid = Either.gen(function* () {
    const spec = yield* decodeKrbServerSpec(stored.spec);
    const schedule = yield* Either.mapLeft(
      parseSchedule(spec.backup!),
      (problem) => `spec.backup.${problem}`,
    );
    return { server: { metadata: stored.metadata, spec }, schedule };
  });
  if (Either.isLeft(valid)) return yield* reportInvalid(stored, `${valid.left}.`);
  const { server, schedule } = valid.right;
  return yield* backUpIfDue(stored, server, server.spec.backup!, schedule);
});

/** A backup counts as due meanwhile, so that the alert fires. */
const reportInvalid = Effect.fnUntraced(function* (stored: StoredKrbServer, message: string) {
  const status = stored.status?.backup;
  const now = yield* Clock.currentTimeMillis;
  yield* writeBackupStatus(stored, { ...status, nextTime: timestamp(dueSince(status, now) ?? now), message });
  if (status?.message !== message) yield* reportFailure(stored, message);
});

/** A server need not be Ready: a realm with a broken replica needs its backups all the more. */
const whyWaiting = ({ metadata, spec }: KrbServer, { status }: StoredKrbServer): string | undefined => {
  if (metadata.annotations?.[RESTORING_ANNOTATION] !== undefined) return "Waiting for the restore to finish.";
  if (spec.suspend) return "No backup is taken while spec.suspend is true.";
  return status?.readyReplicas ? undefined : "Waiting for a KDC to be ready.";
};

const backUpIfDue = Effect.fnUntraced(function* (
  stored: StoredKrbServer,
  server: KrbServer,
  spec: BackupSpec,
  schedule: Schedule,
) {
  const { realmIdOf, retries } = yield* BackupState;
  const realmId = yield* realmIdOf(stored);
  const now = yield* Clock.currentTimeMillis;
  const { backup: before, rotation } = stored.status ?? {};
  const next = nextBackup({ spec, schedule, status: before, rotation, realmId, now });
  const status = { ...before, nextTime: timestamp(next.time), settingsHash: settingsHashOf(spec) };
  if (next.time > now) return yield* Effect.as(writeBackupStatus(stored, status), { wakeAt: next.time });

  const waiting = whyWaiting(server, stored);
  if (waiting || !realmId) {
    return yield* writeBackupStatus(stored, {
      ...status,
      message: waiting ?? "Waiting for the primary's StatefulSet.",
    });
  }
  const retryAt = retries.retryAt(stored);
  // The status says since when the backup is due before any is stored, so that the next operator can recognise it.
  yield* writeBackupStatus(stored, status);
  if (retryAt > now) return { wakeAt: retryAt };
  return yield* attempt(stored, { server, spec, realmId, next }, schedule, status);
});

const attempt = Effect.fnUntraced(function* (
  stored: StoredKrbServer,
  request: BackupRequest,
  schedule: Schedule,
  status: BackupStatus,
) {
  const { retries } = yield* BackupState;
  const outcome = yield* Effect.either(storeAndPrune(request));
  if (Either.isLeft(outcome)) {
    const { message } = outcome.left;
    const wakeAt = retries.failed(stored, yield* Clock.currentTimeMillis);
    yield* reportFailure(stored, message);
    return yield* Effect.as(writeBackupStatus(stored, { ...status, message }), { wakeAt });
  }
  const { backup, pruneFailure } = outcome.right;
  const wakeAt = schedule.after(backup.time);
  yield* writeBackupStatus(stored, {
    ...status,
    lastSuccessTime: timestamp(backup.time),
    lastName: backup.name,
    nextTime: timestamp(wakeAt),
    message: pruneFailure,
  }).pipe(
    // Each further attempt only finds the same file, but it opens the destination again.
    Effect.tapError(() => Effect.map(Clock.currentTimeMillis, (now) => retries.failed(stored, now))),
  );
  retries.forget(keyOf(stored.metadata));
  yield* reportStored(stored, outcome.right);
  return { wakeAt };
});
