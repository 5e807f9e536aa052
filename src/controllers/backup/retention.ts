import type { BackupKind, StoredBackup } from "../../backup/stored.ts";

const RANK: Record<BackupKind, number> = { empty: 0, new: 1, regular: 2 };

/**
 * The backups that may go now that `stored` is safe. They are older ones of the same server and realm identity,
 * beyond the newest `keep` of its kind. A backup never displaces one of a higher rank, since a realm that starts
 * again from the same realm Secret has the same identity.
 */
export const expiredBy = (
  stored: StoredBackup,
  all: ReadonlyArray<StoredBackup>,
  keep: number,
): ReadonlyArray<StoredBackup> => {
  const older = all
    .filter(
      ({ server, realmId, time }) =>
        server === stored.server && realmId === stored.realmId && time < stored.time,
    )
    .filter(({ kind }) => RANK[kind] <= RANK[stored.kind])
    .sort((a, b) => b.time - a.time);
  const oldestKept = [stored, ...older.filter(({ kind }) => kind === stored.kind)][keep - 1];
  return oldestKept ? older.filter(({ time }) => time < oldestKept.time).reverse() : [];
};
