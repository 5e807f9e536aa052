import { createHash } from "node:crypto";
import type { Ref } from "../kube/object.ts";

// The operator cannot decrypt what it has stored, so all that it must know of a backup is in the name:
// NAMESPACE_SERVER_TIME_REALM-ID_gGENERATION_CHECKSUM[_new|_empty].v1.age

/**
 * `empty` has only the server's own principals. `new` is of a database that began from nothing although the
 * destination had backups of the server, as happens in a cluster that replaces a lost one.
 */
export type BackupKind = "regular" | "new" | "empty";

/** One of the operator's backups at a destination. */
export interface StoredBackup {
  readonly name: string;
  /** As `NAMESPACE/NAME`. */
  readonly server: string;
  readonly time: number;
  readonly realmId: string;
  /** The last generation of the realm's keys whose rotation had finished, or 0 if that is not known. */
  readonly generation: number;
  /** Of the encrypted file. */
  readonly checksum: string;
  readonly kind: BackupKind;
}

const NAME =
  /^([-a-z0-9]+)_([-.a-z0-9]+)_(\d{4})(\d\d)(\d\dT\d\d)(\d\d)(\d\d\.\d{3}Z)_([0-9a-f]{16})_g(\d{1,9})_([0-9a-f]{8})(?:_(new|empty))?\.v1\.age$/;

export const checksumOf = (file: Uint8Array): string =>
  createHash("sha256").update(file).digest("hex").slice(0, 8);

/** What the names of a server's backups begin with. No name in Kubernetes has an underscore. */
export const namePrefixOf = ({ namespace, name }: Ref): string => `${namespace}_${name}_`;

export const backupName = (
  server: Ref,
  { time, realmId, generation, checksum, kind }: Omit<StoredBackup, "name" | "server">,
): string => {
  const compactTime = new Date(time).toISOString().replace(/[-:]/g, "");
  const mark = kind === "regular" ? "" : `_${kind}`;
  return `${namePrefixOf(server)}${compactTime}_${realmId}_g${generation}_${checksum}${mark}.v1.age`;
};

/** Undefined for any other file, and for a later version's. */
export const parseBackupName = (name: string): StoredBackup | undefined => {
  const [, namespace, server, year, month, hour, minute, second, realmId, generation, checksum, kind] =
    NAME.exec(name) ?? [];
  const time = Date.parse(`${year}-${month}-${hour}:${minute}:${second}`);
  if (!realmId || !checksum || Number.isNaN(time)) return undefined;
  return {
    name,
    server: `${namespace}/${server}`,
    time,
    realmId,
    generation: Number(generation),
    checksum,
    kind: (kind ?? "regular") as BackupKind,
  };
};

/** The backups among these files, the newest first. */
export const backupsIn = (names: ReadonlyArray<string>): ReadonlyArray<StoredBackup> =>
  names.flatMap((name) => parseBackupName(name) ?? []).sort((a, b) => b.time - a.time);

/** Whether the file is one of the server's backups under a name that only a later release can read. */
export const isOfLaterVersion = (server: Ref, name: string): boolean =>
  name.startsWith(namePrefixOf(server)) && Number(/\.v(\d+)\.age$/.exec(name)?.[1]) > 1;
