import { Effect } from "effect";
import type { BackupStatus } from "../../api/backup.ts";
import { KrbServers, type StoredKrbServer } from "../../api/krb-server.ts";
import { keyOf } from "../../kube/object.ts";
import { Events, warnAndLog } from "../../runtime/events.ts";
import { mergePatch } from "../../runtime/merge-patch.ts";
import { BackupState } from "./state.ts";
import type { Stored } from "./store.ts";

/** Makes `status.backup` exactly this. Nobody else writes that field, so another's write is no conflict. */
export const writeBackupStatus = Effect.fnUntraced(function* (
  { metadata }: StoredKrbServer,
  backup: BackupStatus | undefined,
) {
  const { servers } = yield* BackupState;
  const latest = servers.get(keyOf(metadata));
  if (!latest || latest.metadata.uid !== metadata.uid) return;
  const status = mergePatch({ backup: latest.status?.backup }, { backup });
  // With the UID, the API server refuses the patch if another object has taken the name.
  if (status) yield* servers.patchStatus(metadata, { metadata: { uid: metadata.uid }, status });
});

export const reportFailure = (server: StoredKrbServer, message: string): Effect.Effect<void, never, Events> =>
  warnAndLog(KrbServers, server, "BackupFailed", message);

export const reportStored = Effect.fnUntraced(function* (
  server: StoredKrbServer,
  { backup, pruneFailure }: Stored,
) {
  const message = `Stored the backup ${backup.name}.`;
  yield* (yield* Events).normal(KrbServers, server, "BackupStored", message);
  yield* Effect.logInfo(message);
  if (pruneFailure) yield* warnAndLog(KrbServers, server, "BackupsNotPruned", pruneFailure);
  if (backup.kind !== "new") return;
  yield* warnAndLog(
    KrbServers,
    server,
    "EarlierRealmFound",
    `This realm began empty, but the destination has backups of an earlier one of this server. To bring that back, run: krb-operator restore ${server.metadata.name} --latest. To keep this one, move those files away. If they are another cluster's, use another prefix.`,
  );
});
