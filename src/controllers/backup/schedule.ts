import { createHash } from "node:crypto";
import type { BackupSpec, BackupStatus } from "../../api/backup.ts";
import type { RealmRotationStatus } from "../../api/realm-rotation.ts";
import { parseBackupName, type StoredBackup } from "../../backup/stored.ts";
import type { Schedule } from "../../runtime/window.ts";

/** The backup that a server needs next. */
export interface NextBackup {
  /** When it is due. The status keeps this until the backup is stored. */
  readonly time: number;
  /** The generation that its name is to have. */
  readonly generation: number;
  readonly last: StoredBackup | undefined;
}

export interface ScheduleInput {
  readonly spec: BackupSpec;
  readonly schedule: Schedule;
  readonly status: BackupStatus | undefined;
  readonly rotation: RealmRotationStatus | undefined;
  /** That of the realm which the server runs, if it runs one. */
  readonly realmId: string | undefined;
  readonly now: number;
}

export const settingsHashOf = ({ recipients, s3, persistentVolumeClaim }: BackupSpec): string => {
  const settings = [recipients.toSorted(), s3?.endpoint, s3?.bucket, s3?.prefix, persistentVolumeClaim?.name];
  return createHash("sha256").update(JSON.stringify(settings)).digest("hex").slice(0, 16);
};

/** The time that the status has, if that has come. */
export const dueSince = (status: BackupStatus | undefined, now: number): number | undefined => {
  const time = Date.parse(status?.nextTime ?? "");
  return time <= now ? time : undefined;
};

/**
 * A backup is due on the schedule, and at once when the settings, the realm's identity or its keys have changed.
 * One that is taken during a rotation has the earlier generation, so another follows when that has finished.
 */
export const nextBackup = ({ spec, schedule, status, rotation, realmId, now }: ScheduleInput): NextBackup => {
  const last = parseBackupName(status?.lastName ?? "");
  const generation = rotation?.phase === "Staged" ? (last?.generation ?? 0) : (rotation?.generation ?? 1);
  if (status?.settingsHash !== settingsHashOf(spec)) return { time: now, generation, last };
  const isCurrent = last?.generation === generation && last.realmId === (realmId ?? last.realmId);
  const time = dueSince(status, now) ?? (isCurrent ? schedule.after(last.time) : now);
  return { time, generation, last };
};

/** The backup that is due, if an operator stored it and was killed before it could write the status. */
export const alreadyStored = (
  own: ReadonlyArray<StoredBackup>,
  { time, generation, last }: NextBackup,
  realmId: string,
): StoredBackup | undefined =>
  own.find(
    (one) =>
      one.realmId === realmId &&
      one.generation === generation &&
      one.time >= time &&
      one.time > (last?.time ?? 0),
  );
