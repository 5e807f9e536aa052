import { allOf, type Generation, type Generations } from "../kerberos/generations.ts";
import { keysOf, seedId } from "../kerberos/realm-keys.ts";

/**
 * The generations that a realm has after a restore. If it has rotated since the backup, it keeps its present keys, so
 * that tickets and keytab Secrets stay valid and a rekey is not undone. The backup's then count as older ones.
 */
export const mergeGenerations = (
  realm: string,
  present: Generations | undefined,
  backup: Generations,
): Generations => {
  if (!present || keysOf(realm, present).id !== keysOf(realm, backup).id) return backup;
  const own = new Map(allOf(present).map((generation) => [generation.number, generation]));
  const differs = ({ number, seed }: Generation): boolean =>
    own.has(number) && seedId(realm, own.get(number)!.seed) !== seedId(realm, seed);
  // Two copies of one realm may have rotated apart.
  if (present.active.number < backup.active.number || [backup.active, ...backup.older].some(differs))
    return backup;
  // Seeds that the user has put back come without what the operator had stored about them.
  if (present.active.number === backup.active.number && present.active.since === undefined && !present.step)
    return backup.active.since === undefined ? present : backup;

  const missing = [backup.active, ...backup.older].filter(({ number }) => !own.has(number));
  return {
    ...present,
    older: [...present.older, ...missing.map((one) => ({ ...one, ticketsEnd: undefined }))].toSorted(
      (a, b) => b.number - a.number,
    ),
    rekey: present.rekey ?? backup.rekey,
  };
};
