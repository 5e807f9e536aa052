import { createCipheriv, createDecipheriv, createHmac, randomBytes } from "node:crypto";
import { Redacted } from "effect";
import { deriveKey } from "./derivation.ts";
import type { KerberosKey } from "./principal.ts";

const BLOCK = 16;
const CHECKSUM = 12;
const ZEROS = Buffer.alloc(BLOCK);

const algorithm = (key: Buffer): string => `aes-${key.length * 8}-cbc`;

/** Where the last block starts, whole or not. */
const lastBlock = (bytes: Buffer): number => Math.ceil(bytes.length / BLOCK - 1) * BLOCK;

/** RFC 3962's ciphertext stealing, for more than one block of input. */
export const encryptCts = (key: Buffer, plain: Buffer): Buffer => {
  const last = lastBlock(plain);
  const cbc = createCipheriv(algorithm(key), key, ZEROS).update(Buffer.concat([plain, ZEROS], last + BLOCK));
  const swapped = [cbc.subarray(0, last - BLOCK), cbc.subarray(last), cbc.subarray(last - BLOCK)];
  return Buffer.concat(swapped, plain.length);
};

export const decryptCts = (key: Buffer, cipher: Buffer): Buffer => {
  const decrypt = (blocks: Buffer): Buffer =>
    createDecipheriv(algorithm(key), key, ZEROS).setAutoPadding(false).update(blocks);
  const last = lastBlock(cipher);
  const [final, tail] = [cipher.subarray(last - BLOCK, last), cipher.subarray(last)];
  const stolen = tail.length === BLOCK ? [] : [decrypt(final).subarray(tail.length)];
  const cbc = Buffer.concat([cipher.subarray(0, last - BLOCK), tail, ...stolen, final]);
  return decrypt(cbc).subarray(0, cipher.length);
};

/** How the database stores a key: its length, then the key encrypted under the master key with usage 0. */
export interface MasterCipher {
  readonly encrypt: (key: Buffer) => Buffer;
  /** Undefined when it is damaged or under another master key. */
  readonly decrypt: (stored: Buffer) => Buffer | undefined;
}

/** For a master key of an RFC 3962 type. */
export const masterCipher = (master: KerberosKey): MasterCipher => {
  const usageKey = (role: number): Buffer =>
    deriveKey(Redacted.value(master.value), Buffer.of(0, 0, 0, 0, role));
  const [encryption, integrity] = [usageKey(0xaa), usageKey(0x55)];
  const checksum = (plain: Buffer): Buffer =>
    createHmac("sha1", integrity).update(plain).digest().subarray(0, CHECKSUM);

  return {
    encrypt: (key) => {
      const plain = Buffer.concat([randomBytes(BLOCK), key]);
      const length = Buffer.alloc(2);
      length.writeUInt16LE(key.length);
      return Buffer.concat([length, encryptCts(encryption, plain), checksum(plain)]);
    },
    decrypt: (stored) => {
      if (stored.length <= 2 + BLOCK + CHECKSUM) return undefined;
      const plain = decryptCts(encryption, stored.subarray(2, -CHECKSUM));
      if (!checksum(plain).equals(stored.subarray(-CHECKSUM))) return undefined;
      // Not from Node's pool, where a key that lives long would keep a whole slab alive.
      const key = plain.subarray(BLOCK, BLOCK + stored.readUInt16LE(0));
      return Buffer.alloc(key.length, key);
    },
  };
};
