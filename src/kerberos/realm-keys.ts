import { createCipheriv, createDecipheriv, createHmac, timingSafeEqual } from "node:crypto";
import { Redacted } from "effect";
import { keyLength, typeNumber } from "./encryption-types.ts";
import { firstGeneration, type Generation, type Generations, type Step } from "./generations.ts";
import type { KerberosKey } from "./principal.ts";

type Part = string | Buffer;

/** The principal whose keys are the master keys. */
export const MASTER = "K/M";

/** Everything that is derived from one seed. The same inputs always give the same result. */
export interface GenerationKeys {
  readonly realm: string;
  readonly generation: number;
  /** Names this generation in what is stored. It is not secret, but only the seed gives it. The first has none. */
  readonly tag: string | undefined;
  /** Set once a rekey has replaced it. What it signed may then be forged. */
  readonly leaked: boolean;
  /** The key version of one of the realm's own principals. */
  readonly versionOf: (name: string) => number;
  readonly ticketsEnd?: number;
  readonly master: KerberosKey;
  /** A signature of 128 bits, as base64url. */
  readonly mac: (purpose: string, ...parts: ReadonlyArray<Part>) => string;
  /** 32 letters and digits. */
  readonly password: (purpose: string, ...parts: ReadonlyArray<Part>) => Redacted.Redacted<string>;
  readonly key: (purpose: string, name: string, type: number, version: number) => KerberosKey;
  /** Encrypts and authenticates, as base64url. The result shows the text's length only to within 32 bytes. */
  readonly seal: (context: string, text: Redacted.Redacted<string>) => string;
  /** Undefined unless `sealed` came from `seal`, in this realm and with this context. */
  readonly unseal: (context: string, sealed: string) => Redacted.Redacted<string> | undefined;
}

/** The keys of a realm's active generation, with those of its others. */
export interface RealmKeys extends GenerationKeys {
  /** Distinguishes realms of the same name, and never changes. It is not secret. */
  readonly id: string;
  /** Set when the realm Secret is missing, and the functions throw. */
  readonly masterOnly?: true;
  /** The newest first. */
  readonly older: ReadonlyArray<GenerationKeys>;
  readonly next?: GenerationKeys;
  readonly step?: Step;
  /** Set once the realm has been rekeyed: a key that was set up to this time may have leaked. */
  readonly leakedUntil?: number;
  /** Differs whenever a signature may be judged differently. */
  readonly revision: string;
}

// Running realms depend on every byte below. A change needs a new version beside this one.
const VERSION = "krb-operator/realm-keys/1";
const ALPHABET = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
const TAG_BYTES = 16;
const PADDING = 32;

/** Each part has its length before it, so no two lists give the same input. */
const hmac = (key: Buffer, parts: ReadonlyArray<Part>): Buffer => {
  const hash = createHmac("sha256", key);
  const length = Buffer.alloc(4);
  for (const part of parts) {
    length.writeUInt32BE(Buffer.byteLength(part));
    hash.update(length).update(part);
  }
  return hash.digest();
};

const alphanumerics = (bytes: Buffer): string => {
  let rest = BigInt(`0x${bytes.toString("hex")}`);
  let text = "";
  for (; text.length < 32; rest /= 62n) text += ALPHABET[Number(rest % 62n)];
  return text;
};

const rootOf = (realm: string, seed: Redacted.Redacted<Buffer>): Buffer =>
  hmac(Redacted.value(seed), [VERSION, realm]);

/** The first seed's is the realm's id, and a later one's is its generation's tag. */
export const seedId = (realm: string, seed: Redacted.Redacted<Buffer>): string =>
  hmac(rootOf(realm, seed), ["id"]).toString("hex", 0, 8);

const generationKeys = (
  realm: string,
  { number, seed, versions, ticketsEnd }: Generation,
  leaked: boolean,
): GenerationKeys => {
  const root = rootOf(realm, seed);
  const versionOf = (name: string): number => versions?.[name] ?? number;
  const derive = (...parts: ReadonlyArray<Part>): Buffer => hmac(root, parts);
  const masterType = typeNumber("aes256-cts-hmac-sha1-96");
  const sealingKey = derive("seal-key");
  // The tag is also the nonce, as in SIV, so sealing a text again rewrites nothing.
  const tagOf = (context: string, padded: Buffer): Buffer =>
    derive("seal-tag", context, padded).subarray(0, TAG_BYTES);

  const seal = (context: string, text: Redacted.Redacted<string>): string => {
    const plain = Buffer.from(Redacted.value(text));
    const padding = PADDING - (plain.length % PADDING);
    const padded = Buffer.concat([plain, Buffer.alloc(padding, padding)]);
    const tag = tagOf(context, padded);
    const body = createCipheriv("aes-256-ctr", sealingKey, tag).update(padded);
    return Buffer.concat([tag, body]).toString("base64url");
  };

  const unseal = (context: string, sealed: string): Redacted.Redacted<string> | undefined => {
    const bytes = Buffer.from(sealed, "base64url");
    if (bytes.length < TAG_BYTES + PADDING) return undefined;
    const tag = bytes.subarray(0, TAG_BYTES);
    const padded = createDecipheriv("aes-256-ctr", sealingKey, tag).update(bytes.subarray(TAG_BYTES));
    if (!timingSafeEqual(tag, tagOf(context, padded))) return undefined;
    return Redacted.make(padded.toString("utf8", 0, padded.length - padded.at(-1)!));
  };

  return {
    realm,
    generation: number,
    tag: number === 1 ? undefined : seedId(realm, seed),
    leaked,
    versionOf,
    ticketsEnd,
    master: { version: versionOf(MASTER), type: masterType, value: Redacted.make(derive("master")) },
    mac: (purpose, ...parts) => derive("mac", purpose, ...parts).toString("base64url", 0, 16),
    password: (purpose, ...parts) => Redacted.make(alphanumerics(derive("password", purpose, ...parts))),
    key: (purpose, name, type, version) => ({
      version,
      type,
      value: Redacted.make(
        derive("key", purpose, name, `${type}`, `${version}`).subarray(0, keyLength(type)),
      ),
    }),
    seal,
    unseal,
  };
};

export const keysOf = (realm: string, { id, active, older, next, step, rekey }: Generations): RealmKeys => {
  const keys = (generation: Generation) =>
    generationKeys(realm, generation, generation.number < (rekey?.generation ?? 0));
  const [current, earlier] = [keys(active), older.map(keys)];
  return {
    ...current,
    id: id ?? seedId(realm, (older.at(-1) ?? active).seed),
    older: earlier,
    next: next && keys(next),
    step,
    leakedUntil: rekey && (rekey.lockedOutAt ?? Infinity),
    revision: [current, ...earlier].map(({ tag, leaked }) => `${tag}/${leaked}`).join(),
  };
};

/** The keys of a realm that has only its first generation. */
export const realmKeys = (realm: string, seed: Redacted.Redacted<Buffer>): RealmKeys =>
  keysOf(realm, firstGeneration(seed));

/** The active generation and the older ones, the newest first. */
export const generationsInUse = (keys: RealmKeys): ReadonlyArray<GenerationKeys> => [keys, ...keys.older];

/** Undefined if the realm Secret does not have that generation. */
export const taggedKeys = (keys: RealmKeys, tag: string | undefined): GenerationKeys | undefined =>
  keys.tag === tag ? keys : keys.older.find((one) => one.tag === tag);

/** Enough to read a database and to disable its principals, but to derive or verify nothing. */
export const masterOnlyKeys = (realm: string, id: string, master: KerberosKey): RealmKeys => {
  const lacking = (): never => {
    throw new Error("Nothing can be derived without the realm Secret");
  };
  const functions = { mac: lacking, password: lacking, key: lacking, seal: lacking, unseal: lacking };
  const unknown = { generation: 0, tag: undefined, versionOf: lacking, older: [], revision: "" };
  return { realm, id, master, masterOnly: true, leaked: false, ...unknown, ...functions };
};
