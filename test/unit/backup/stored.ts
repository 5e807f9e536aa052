import { backupName, parseBackupName } from "../../../src/backup/stored.ts";

export const SERVER = { namespace: "kerberos", name: "krb" };
export const HOUR = 3_600_000;
export const T0 = Date.parse("2030-01-01T00:00:00Z");

export const idOf = (letter: string) => letter.repeat(16);

/** `a3` is a backup of the realm `a` at hour 3. `a3n` is of a new realm, and `a3e` of an empty one. */
export function stored(short: string, server = SERVER) {
  const [, letter, hours, mark] = /^([a-f])(\d+)([ne]?)$/.exec(short)!;
  const kind = ({ n: "new", e: "empty", "": "regular" } as const)[mark];
  const fields = {
    time: T0 + Number(hours) * HOUR,
    realmId: idOf(letter),
    generation: 1,
    checksum: "00000000",
    kind,
  };
  return parseBackupName(backupName(server, fields))!;
}

export const allStored = (shorts: string) =>
  shorts
    .split(" ")
    .filter(Boolean)
    .map((short) => stored(short));
