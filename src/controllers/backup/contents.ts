import type { CheckedBackup } from "../../backup/format.ts";
import { usersOf } from "../../backup/restore.ts";
import type { BackupKind, StoredBackup } from "../../backup/stored.ts";
import { recordsOf } from "../../kerberos/dump.ts";
import { parseEntry } from "../../kerberos/entry.ts";
import { keyChangeOf } from "../../kerberos/tagged-data.ts";

/** Why a dump that is well formed and under the realm's master key still must not displace an older backup. */
export const dumpProblem = (
  { realm, keys, principals }: CheckedBackup,
  realmId: string,
): string | undefined => {
  if (keys.id !== realmId)
    return "The primary has another realm than its StatefulSet, as it has just after a restore.";
  return principals.get(`krbtgt/${realm}`)?.keys.length
    ? undefined
    : `The dump has no key of krbtgt/${realm} that can be read, so it was not stored.`;
};

/** A database that was restored, or kept on its volume, has keys that were set before its KrbServer was created. */
const hasKeysFromBefore = ({ dump }: CheckedBackup, time: number): boolean =>
  recordsOf(dump).some((line) => {
    const seconds = keyChangeOf(parseEntry(line)?.data ?? []);
    return seconds > 0 && seconds * 1000 < time;
  });

/** `own` are the destination's backups of this server's name, and `createdAt` is when the KrbServer was created. */
export const kindOf = (
  backup: CheckedBackup,
  own: ReadonlyArray<StoredBackup>,
  createdAt: number,
): BackupKind => {
  if (usersOf(backup.realm, backup.dump).length === 0) return "empty";
  const regular = own.filter(({ kind }) => kind === "regular");
  const continues = regular.some(({ realmId, time }) => realmId === backup.keys.id && time >= createdAt);
  return regular.length === 0 || continues || hasKeysFromBefore(backup, createdAt) ? "regular" : "new";
};
