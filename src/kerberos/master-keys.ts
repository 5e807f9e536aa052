import { Redacted } from "effect";
import type { Entry, Tagged } from "./entry.ts";
import { type MasterCipher, masterCipher } from "./master-cipher.ts";
import type { KerberosKey } from "./principal.ts";
import { masterKeyCopiesOf } from "./tagged-data.ts";

const RFC_3962_TYPES = [17, 18];

/** Undefined when none of the master keys decrypts it. */
export const decryptWith = (ciphers: ReadonlyArray<MasterCipher>, { hex }: Tagged): Buffer | undefined => {
  const stored = Buffer.from(hex, "hex");
  for (const cipher of ciphers) {
    const key = cipher.decrypt(stored);
    if (key) return key;
  }
  return undefined;
};

/**
 * The master keys that an administrator added with `kdb5_util add_mkey`, found in the entry K/M as MIT's
 * own programs find them. Keys of the SHA-2 types are left out, since `masterCipher` cannot use them.
 * Undefined when `first`, which the realm Secret gives, is not a master key of this database.
 */
export const addedMasterKeys = (
  first: MasterCipher,
  entry: Entry,
): ReadonlyArray<MasterCipher> | undefined => {
  const decrypted = (ciphers: ReadonlyArray<MasterCipher>, all: ReadonlyArray<Tagged>) =>
    all.flatMap((stored) => {
      const value = decryptWith(ciphers, stored);
      return value ? [{ version: 0, type: stored.type, value: Redacted.make(value) }] : [];
    });
  const usable = (keys: ReadonlyArray<KerberosKey>) =>
    keys.filter(({ type }) => RFC_3962_TYPES.includes(type)).map(masterCipher);

  const listed = entry.keys.flatMap(({ parts }) => parts[0] ?? []);
  const newest = decrypted([first], [...listed, ...masterKeyCopiesOf(entry.data)]);
  return newest.length === 0 ? undefined : usable(decrypted(usable(newest), listed));
};
