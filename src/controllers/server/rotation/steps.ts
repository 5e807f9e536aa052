import type { Redacted } from "effect";
import type { Generation, Generations } from "../../../kerberos/generations.ts";
import type { Principal } from "../../../kerberos/principal.ts";
import { MASTER } from "../../../kerberos/realm-keys.ts";
import { serviceNames } from "../../../backends/managed/system-principals.ts";
import { USED_UP_VERSION } from "../../../lifecycle/generations.ts";
import { versionOf } from "../../../lifecycle/state.ts";

// Each function gives the realm Secret's next state. That is stored first, and the pods and the database then follow
// it, so a kill or a lost volume at any point is mended by the next pass.

/** An entry may have 64 keys, and each generation gives krbtgt four until its tickets have ended. */
export const MAX_OLDER = 12;
const MAX_VERSION = 65_535;
const REMEMBERED_REQUESTS = 16;

export interface Times {
  readonly now: number;
  /** When a ticket that is issued now has ended. */
  readonly ticketsEnd: number;
}

export const begin = (
  generations: Generations,
  seed: Redacted.Redacted<Buffer>,
  isRekey: boolean,
  tokens: ReadonlyArray<string>,
): Generations => ({
  ...generations,
  step: "Publish",
  next: { number: generations.active.number + 1, seed, ...(isRekey && { isRekey }) },
  // The present annotations' tokens go last, so that they are never the ones to be forgotten.
  handled: [...(generations.handled ?? []).filter((token) => !tokens.includes(token)), ...tokens].slice(
    -REMEMBERED_REQUESTS,
  ),
});

/** Makes the next generation the active one. Its versions follow the database's, which may have been raised by hand. */
export const activate = (
  { next, active, older, ...rest }: Generations,
  realm: string,
  principals: ReadonlyMap<string, Principal>,
  { now, ticketsEnd }: Times,
): Generations => {
  const { isRekey, ...generation } = next!;
  const nextVersion = (name: string): number => {
    const principal = principals.get(name);
    const highest = Math.max(principal ? versionOf(principal) : 0, active.versions?.[name] ?? active.number);
    // Whoever had the leaked keys may have used the versions up, and a rekey keeps no older key to stay above.
    return isRekey && highest >= USED_UP_VERSION ? generation.number : Math.min(highest + 1, MAX_VERSION);
  };
  const versions = Object.fromEntries(
    [MASTER, ...serviceNames(realm)].map((name) => [name, nextVersion(name)]),
  );
  const replaced = [{ ...active, ticketsEnd }, ...older];
  return {
    ...rest,
    step: "Switch",
    active: { ...generation, since: now, versions },
    older: isRekey ? replaced.map(withoutTickets) : replaced,
    rekey: isRekey ? { generation: generation.number } : rest.rekey,
  };
};

const withoutTickets = (generation: Generation): Generation => ({ ...generation, ticketsEnd: undefined });

/** For a database that has the active generation's keys. `trusts` is asked for only in a rekey. */
export const switched = (
  generations: Generations,
  { now, ticketsEnd }: Times,
  trusts: () => ReadonlyArray<string>,
): Generations => {
  const { rekey, older } = generations;
  const isRekey = rekey !== undefined && rekey.lockedOutAt === undefined;
  return isRekey
    ? { ...generations, step: "Purge", rekey: { ...rekey, lockedOutAt: now, trusts: trusts() } }
    : // The old keys were in use until now, however long ago the switch was decided on.
      { ...generations, step: "Purge", older: older.with(0, { ...older[0]!, ticketsEnd }) };
};

export const finish = (generations: Generations): Generations => ({ ...generations, step: undefined });

/** `Passwords` is for a principal that has yet to be brought to the active generation, and would lose its password. */
export type Need = "None" | "Some" | "Passwords";

/**
 * Drops the older generations that nothing depends on, and returns `generations` itself if nothing changes. Past the
 * limit the oldest goes once its tickets have ended, so that no tenant's Secret can stop the realm from rotating.
 */
export const retire = (
  generations: Generations,
  now: number,
  needOf: (generation: number) => Need,
): Generations => {
  const older = generations.older
    .map((one) => (one.ticketsEnd !== undefined && one.ticketsEnd <= now ? withoutTickets(one) : one))
    .filter((one) => one.ticketsEnd !== undefined || needOf(one.number) !== "None")
    .filter(
      (one, at) => one.ticketsEnd !== undefined || needOf(one.number) === "Passwords" || at < MAX_OLDER - 1,
    );
  const isSame =
    older.length === generations.older.length && older.every((one, at) => one === generations.older[at]);
  return isSame ? generations : { ...generations, older };
};
