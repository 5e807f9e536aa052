import { createHmac, randomBytes } from "node:crypto";
import { deriveKey } from "../../../src/kerberos/derivation.ts";
import { decryptCts, encryptCts } from "../../../src/kerberos/master-cipher.ts";

/** aes256-cts-hmac-sha1-96, and the type of its checksums. */
export const [KEY_TYPE, CHECKSUM_TYPE] = [18, 16];

const [CONFOUNDER, MAC] = [16, 12];

const mac = (key: Buffer, bytes: Buffer) => createHmac("sha1", key).update(bytes).digest().subarray(0, MAC);

/** RFC 3962's operations for one key and one of RFC 4120's key usages. */
export function cipher(key: Buffer, usage: number) {
  const [forChecksums, forEncryption, forIntegrity] = [0x99, 0xaa, 0x55].map((role) =>
    deriveKey(key, Buffer.of(0, 0, 0, usage, role)),
  );
  const confounder = randomBytes(CONFOUNDER);
  return {
    checksum: (bytes: Buffer) => mac(forChecksums, bytes),
    encrypt(bytes: Buffer) {
      const plain = Buffer.concat([confounder, bytes]);
      return Buffer.concat([encryptCts(forEncryption, plain), mac(forIntegrity, plain)]);
    },
    decrypt(bytes: Buffer) {
      const plain = decryptCts(forEncryption, bytes.subarray(0, -MAC));
      if (!mac(forIntegrity, plain).equals(bytes.subarray(-MAC))) throw new Error("a reply has another key");
      return plain.subarray(CONFOUNDER);
    },
  };
}
