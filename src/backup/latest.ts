import { Array as Arr, Either } from "effect";
import { keyOf, type Ref } from "../kube/object.ts";
import { BackupError } from "./errors.ts";
import { backupsIn, isOfLaterVersion, type StoredBackup } from "./stored.ts";

/** The KrbServer that is to be restored. */
export interface RestoreTarget {
  readonly server: Ref;
  readonly createdAt: number;
  /** That of the realm which it runs now, if it runs one. */
  readonly realmId: string | undefined;
}

export interface Latest {
  readonly backup: StoredBackup;
  /** The server's later backups, which are of an empty or a new realm. */
  readonly passedOver: ReadonlyArray<StoredBackup>;
}

/** A new realm that has been in use for longer may be meant to stay, so a person must choose. */
const NEW_REALM_GRACE_MS = 24 * 3_600_000;

const SHOWN = 5;

const listing = (backups: ReadonlyArray<StoredBackup>, groupOf: (backup: StoredBackup) => string): string => {
  const newest = Object.values(Arr.groupBy(backups, groupOf)).map(([{ name }]) => name);
  return newest.slice(0, SHOWN).join(", ") + (newest.length > SHOWN ? ", ..." : "");
};

/**
 * The backups of new realms that someone may mean in place of the `regular` ones. Left out are those that the
 * server has just written itself, and those after which it went back to its realm.
 */
const newRealmsInUse = (
  ofNewRealms: ReadonlyArray<StoredBackup>,
  regular: Arr.NonEmptyReadonlyArray<StoredBackup>,
  { createdAt }: RestoreTarget,
  now: number,
): ReadonlyArray<StoredBackup> => {
  // Backups in turns show that two clusters have a server of this name.
  const ranAlongside = ({ realmId, time }: StoredBackup): boolean => {
    const first = ofNewRealms.findLast((one) => one.realmId === realmId)!;
    return regular.some((one) => one.realmId !== realmId && first.time < one.time && one.time < time);
  };
  return ofNewRealms
    .filter(({ time }) => time < createdAt || now - createdAt > NEW_REALM_GRACE_MS)
    .filter((one) => one.time > regular[0].time || ranAlongside(one));
};

/** The backups that can be meant, the newest first. */
const candidatesAmong = (own: ReadonlyArray<StoredBackup>, target: RestoreTarget, now: number) => {
  const regular = own.filter(({ kind }) => kind === "regular");
  const ofNewRealms = own.filter(({ kind }) => kind === "new");
  const ofPresentRealm = regular.filter(
    ({ realmId, time }) => realmId === target.realmId && time >= target.createdAt,
  );
  if (ofPresentRealm.length > 0) return ofPresentRealm;
  if (Arr.isNonEmptyReadonlyArray(regular))
    return [...newRealmsInUse(ofNewRealms, regular, target, now), ...regular];
  return ofNewRealms.length > 0 ? ofNewRealms : own.filter(({ time }) => time < target.createdAt);
};

/** Chooses what `restore --latest` restores among a destination's files. Where it would have to guess, it fails. */
export const chooseLatest = (
  names: ReadonlyArray<string>,
  target: RestoreTarget,
  now: number,
): Either.Either<Latest, BackupError> => {
  const refuse = (message: string) => Either.left(new BackupError(message));
  const server = keyOf(target.server);
  const later = names.find((name) => isOfLaterVersion(target.server, name));
  if (later)
    return refuse(`The backup ${later} needs a newer krb-operator. Use one, or name another with --from.`);

  const [others, own] = Arr.partition(backupsIn(names), (backup) => backup.server === server);
  const candidates = candidatesAmong(own, target, now);
  const [backup] = candidates;
  if (!backup) {
    const but = own.length > 0 ? ", other than of its present, empty realm" : "";
    const remedy =
      others.length > 0
        ? `If it had another name or namespace, choose with --from: ${listing(others, (one) => one.server)}`
        : "Check spec.backup, or name a file with --from";
    return refuse(`The destination has no backup of ${server}${but}. ${remedy}.`);
  }
  const realmOf = ({ realmId, kind }: StoredBackup): string => `${realmId} ${kind}`;
  if (candidates.some((one) => realmOf(one) !== realmOf(backup))) {
    return refuse(
      `The destination has backups of more than one realm of ${server}. Choose with --from. The newest of each: ${listing(candidates, realmOf)}.`,
    );
  }
  return Either.right({ backup, passedOver: own.filter(({ time }) => time > backup.time) });
};
