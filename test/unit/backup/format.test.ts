import { readFileSync } from "node:fs";
import { armor, generateIdentity, identityToRecipient } from "age-encryption";
import { Effect, Redacted } from "effect";
import { describe, expect, it } from "vitest";
import { decrypt, encrypt, keysInFile, readAgeFile } from "../../../src/backup/encryption.ts";
import { decodeBackup, encodeBackup } from "../../../src/backup/format.ts";
import { usersOf } from "../../../src/backup/restore.ts";
import { readDump } from "../../../src/kerberos/dump.ts";
import { keyFromPassword, sameKey } from "../../../src/kerberos/keys.ts";

const run = Effect.runPromise;
const refusal = async (effect) => (await run(Effect.flip(effect))).message;
const passphrase = (text: string) => ({ _tag: "Passphrase", passphrase: Redacted.make(text) });
const keys = (text: string) => ({ _tag: "Keys", keys: keysInFile(text) });
const open = (credentials, bytes) =>
  readAgeFile(Buffer.from(bytes)).pipe(
    Effect.flatMap((file) => decrypt(credentials, file)),
    Effect.flatMap(decodeBackup),
  );

// Users keep backups for years. Never make this file anew: a new format gets a fixture beside it.
const fixture = readFileSync(new URL("version-1.age", import.meta.url));
const backup = await run(open(passphrase("fixture"), fixture));

const identity = await generateIdentity();
const recipient = await identityToRecipient(identity);
const encrypted = await run(encrypt(keys(recipient), encodeBackup(backup)));

it("a version 1 backup always opens", () => {
  const password = Redacted.make("wonderland");
  const key = keyFromPassword({ realm: "BARE.EXAMPLE", name: "alice", password, type: 18, version: 1 });
  expect(backup.realm).toBe("BARE.EXAMPLE");
  expect(Redacted.value(backup.generations.active.seed).toString()).toBe("a seed that is only for this test");
  expect(sameKey(backup.principals.get("alice").keys[0], key)).toBe(true);
});

it("a version 2 backup always opens, with the same realm and the same keys under another master key", async () => {
  const later = await run(
    open(passphrase("fixture"), readFileSync(new URL("version-2.age", import.meta.url))),
  );
  expect([later.keys.id, later.keys.generation, later.keys.older.length]).toEqual([backup.keys.id, 2, 1]);
  expect(sameKey(later.principals.get("alice").keys[0], backup.principals.get("alice").keys[0])).toBe(true);
  expect(readDump(backup.keys, later.dump)).toMatchObject({ left: "is not under this realm's master key" });
  const titles = [backup, later].map((one) => Redacted.value(encodeBackup(one)).toString().split("\n")[0]);
  expect(titles).toEqual(["krb-operator backup 1", "krb-operator backup 2"]);
});

it("the server's own principals do not count as users", () => {
  expect(usersOf(backup.realm, backup.dump)).toEqual(["alice@BARE.EXAMPLE"]);
});

describe("the encryption", () => {
  it("opens with an identity file, binary or armored", async () => {
    const credentials = keys(`# created today\n${await generateIdentity()}\r\n\n${identity}\n`);
    for (const bytes of [encrypted, armor.encode(encrypted)]) {
      expect(Redacted.value((await run(open(credentials, bytes))).dump)).toEqual(Redacted.value(backup.dump));
    }
  });

  it("refuses a file that is cut or altered anywhere", async () => {
    for (let at = 0; at < encrypted.length; at += at < 200 ? 11 : 401) {
      const altered = encrypted.with(at, encrypted[at] ^ 1);
      for (const bytes of [altered, encrypted.subarray(0, at)]) {
        expect(await refusal(open(keys(identity), bytes))).toMatch(/altered|not encrypted with age/);
      }
    }
  });

  it("says when the key is the wrong one", async () => {
    expect(await refusal(open(passphrase("wrong"), fixture))).toContain("The passphrase is wrong");
    expect(await refusal(open(keys(await generateIdentity()), encrypted))).toContain("No identity fits");
  });

  it("never quotes a key that it refuses", async () => {
    expect(await refusal(encrypt(keys(`${recipient}\n${identity}`), encodeBackup(backup)))).toBe(
      "Recipient 2 is not an age public key (age1...).",
    );
    expect(await refusal(open(keys(identity.slice(0, -1)), encrypted))).toBe(
      "Identity 1 is not an age secret key (AGE-SECRET-KEY-...).",
    );
  });

  it("is never to nobody", async () => {
    expect(await refusal(encrypt(keys("# empty"), encodeBackup(backup)))).toBe("There is no recipient.");
  });
});

describe("the content", () => {
  const text = Redacted.value(encodeBackup(backup)).toString("latin1");

  it.each([
    ["another kind of file", "hello\n", "not a backup by krb-operator"],
    ["a later format", text.replace("backup 1", "backup 3"), "needs a newer krb-operator"],
    ["a dump cut at a line's end", text.replace(/[^\n]*\n$/, ""), "cut short or altered"],
    ["a broken header", text.replace('"realm"', '"ream"'), "cut short or altered"],
    ["no seed", text.replace('"seed"', '"deed"'), "needs at least 32 random bytes under the key seed"],
    [
      "another realm's name",
      text.replace("BARE.EXAMPLE", "OTHER.EXAMPLE"),
      "not under this realm's master key",
    ],
  ])("is refused with %s", async (_, plain, cause) => {
    expect(await refusal(decodeBackup(Redacted.make(Buffer.from(plain, "latin1"))))).toContain(cause);
  });
});
