import { Either } from "effect";
import { describe, expect, test } from "vitest";
import { chooseLatest } from "../../../src/backup/latest.ts";
import { backupName, parseBackupName } from "../../../src/backup/stored.ts";
import { expiredBy } from "../../../src/controllers/backup/retention.ts";
import { allStored, HOUR, idOf, SERVER, stored, T0 } from "./stored.ts";

describe("a backup's name", () => {
  // Buckets keep these for years. A new form needs a new version.
  const name = "kerberos_krb_20300102T030405.006Z_0123456789abcdef_g12_89abcdef_new.v1.age";

  test("of version 1 is always read and written alike", () => {
    const fields = {
      time: Date.parse("2030-01-02T03:04:05.006Z"),
      realmId: "0123456789abcdef",
      generation: 12,
      checksum: "89abcdef",
      kind: "new",
    } as const;
    expect(parseBackupName(name)).toEqual({ ...fields, name, server: "kerberos/krb" });
    expect(backupName(SERVER, fields)).toBe(name);
  });

  test.each([
    `.${name}.partial`,
    `${name}.bak`,
    `old/${name}`,
    name.replace("v1", "v2"),
    name.replace("0102", "1302"),
  ])("%s is none", (other) => expect(parseBackupName(other)).toBeUndefined());
});

describe("retention", () => {
  test.each([
    ["keeps the newest", "a1 a2 a3", "a4", 2, "a1 a2"],
    ["keeps all while there are few", "a1", "a2", 3, ""],
    ["keeps only the new one", "a1 a2", "a3", 1, "a1 a2"],
    ["leaves other identities", "a1 a2 b3", "b4", 1, "b3"],
    ["leaves later ones, as after the clock was set back", "a1 a8 a9", "a2", 1, "a1"],
    ["lets no empty realm displace a real one of its identity", "a1 a2n a3e", "a4e", 1, "a3e"],
    ["lets no new realm displace a real one of its identity", "a1 a2e a3n", "a4n", 1, "a2e a3n"],
    ["does not count empty and new ones", "a1 a2e a3n", "a4", 2, ""],
    ["deletes those once they are the oldest", "a1e a2n a3", "a4", 2, "a1e a2n"],
  ])("%s", (_, earlier, newest, keep, expired) => {
    expect(expiredBy(stored(newest), allStored(`${earlier} ${newest}`), keep)).toEqual(allStored(expired));
  });

  test("leaves another server's, also of the same identity", () => {
    const others = [
      stored("a1", { ...SERVER, name: "krb-2" }),
      stored("a1", { ...SERVER, namespace: "copy" }),
    ];
    expect(expiredBy(stored("a2"), others, 1)).toEqual([]);
  });
});

describe("the latest backup", () => {
  /** The KrbServer was created at hour 100, and runs the realm `present`. */
  const choose = (names: string[], present: string, hour = 101) =>
    chooseLatest(
      names,
      { server: SERVER, createdAt: T0 + 100 * HOUR, realmId: idOf(present) },
      T0 + hour * HOUR,
    );
  const namesOf = (shorts: string) => allStored(shorts).map(({ name }) => name);
  const refusal = (result: ReturnType<typeof choose>) => Either.getOrThrow(Either.flip(result)).message;

  test.each([
    ["in a cluster that was not lost", "a100e a101 a102", "a", "a102"],
    ["in an empty cluster", "a1 a2 c100e", "c", "a2"],
    ["when Principals were applied there", "a1 a2 c100e c101n", "c", "a2"],
    ["when the cluster was lost twice", "a1 a2 b50e c100e", "c", "a2"],
    ["when the new realm has the same realm Secret", "a1 a2 a100e a101n", "a", "a2"],
    ["when it was restored after the first loss", "b50n b51n a52 c100e", "c", "a52"],
    ["after a restore", "a2 c100n a101", "a", "a101"],
    ["when a restore is run again", "a2 c100n", "a", "a2"],
    ["beside another cluster's server of this name", "a101 b102n", "a", "a101"],
    ["of a realm that never had a principal", "a1e a2e c100e", "c", "a2e"],
    ["when the earlier realm's files were moved away", "b50n c100e", "c", "b50n"],
  ])("is the real realm's %s", (_, shorts, present, expected) => {
    expect(Either.getOrThrow(choose([...namesOf(shorts), "notes.txt"], present)).backup).toEqual(
      stored(expected),
    );
  });

  test.each([
    ["a new realm was in use when it was lost in turn", "a1 a2 b50n b51n c100e", 101, "b51n a2"],
    ["the new realm has been in use for days", "a2 c101n c150n", 151, "c150n a2"],
    ["so has one from the same realm Secret", "c2 c101n c150n", 151, "c150n c2"],
    ["two clusters wrote in turns", "b1n a2 b3n a4 c100e", 101, "b3n a4"],
    ["two realms were both restored at some time", "a1 b2 c100e", 101, "b2 a1"],
    ["all are of empty realms", "a1e b2e c100e", 101, "b2e a1e"],
  ])("is left to --from when %s", (_, shorts, hour, offered) => {
    expect(refusal(choose(namesOf(shorts), "c", hour))).toContain(
      `Choose with --from. The newest of each: ${namesOf(offered).join(", ")}.`,
    );
  });

  test("is never the present empty realm's, nor another server's", () => {
    const other = stored("a2", { ...SERVER, namespace: "old" }).name;
    expect(refusal(choose(namesOf("c100e"), "c"))).toMatch(
      /no backup of kerberos\/krb, other than .* --from/,
    );
    expect(refusal(choose([other, ...namesOf("c100e")], "c"))).toContain(`--from: ${other}`);
  });

  test("is not an older one when a later release has written one", () => {
    expect(refusal(choose([...namesOf("a1"), "kerberos_krb_anything.v2.age"], "c"))).toContain(
      "needs a newer",
    );
  });
});
