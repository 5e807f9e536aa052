import type { Tagged } from "./entry.ts";

// An entry's tl-data, as MIT's kdb.h and kadm5 library lay it out.

type Data = ReadonlyArray<Tagged>;

const LAST_PASSWORD_CHANGE = 1;
const MODIFIED_BY = 2;
const ADMINISTRATION = 3;
const MASTER_KEY_VERSION = 8;
const ACTIVE_MASTER_KEYS = 9;
const MASTER_KEY_COPIES = 10;
const STRINGS = 11;
const LAST_UNLOCK = 0x700;

const bytesOf = (data: Data, type: number): Buffer =>
  Buffer.from(data.find((item) => item.type === type)?.hex ?? "", "hex");

/** An item is emptied but never taken out, because MIT does not propagate a removal to replicas. */
const put = (data: Data, type: number, ...parts: ReadonlyArray<Buffer>): Data => {
  const item = { type, hex: Buffer.concat(parts).toString("hex") };
  const at = data.findIndex((other) => other.type === type);
  return at < 0 ? [...data, item] : data.with(at, item);
};

const bigEndian = (...values: ReadonlyArray<number>): Buffer => {
  const bytes = Buffer.alloc(values.length * 4);
  values.forEach((value, index) => bytes.writeUInt32BE(value, index * 4));
  return bytes;
};

const littleEndian = (value: number): Buffer => bigEndian(value).swap32();

/** Little-endian, 16 bits each. */
const shorts = (...values: ReadonlyArray<number>): Buffer =>
  Buffer.from(values.flatMap((value) => [value & 0xff, value >> 8]));

export const withModification = (data: Data, by: string, seconds: number): Data =>
  put(data, MODIFIED_BY, littleEndian(seconds), Buffer.from(`${by}\0`));

/** The principal that last wrote the entry, with its realm. */
export const modifierOf = (data: Data): string => bytesOf(data, MODIFIED_BY).subarray(4, -1).toString();

/** For K/M after `kdb5_util add_mkey`: the newest master key, encrypted under each earlier one. */
export const masterKeyCopiesOf = (data: Data): ReadonlyArray<Tagged> => {
  const bytes = bytesOf(data, MASTER_KEY_COPIES);
  const copies: Array<Tagged> = [];
  // After a version number, each has two key versions, a type, a length and the key.
  for (let at = 2, end; at + 8 <= bytes.length; at = end) {
    end = at + 8 + bytes.readUInt16LE(at + 6);
    copies.push({ type: bytes.readUInt16LE(at + 4), hex: bytes.toString("hex", at + 8, end) });
  }
  return copies;
};

/** The reverse of `masterKeyCopiesOf`. `under` is the version of the master key that encrypts a copy. */
export const withMasterKeyCopies = (
  data: Data,
  newest: number,
  copies: ReadonlyArray<{ readonly under: number; readonly key: Tagged }>,
): Data => {
  const parts = copies.flatMap(({ under, key: { type, hex } }) => [
    shorts(under, newest, type, hex.length / 2),
    Buffer.from(hex, "hex"),
  ]);
  return put(data, MASTER_KEY_COPIES, ...(parts.length > 0 ? [shorts(1), ...parts] : []));
};

/** Says which master key the entry's keys are encrypted under. */
export const withMasterKeyVersion = (data: Data, version: number): Data =>
  put(data, MASTER_KEY_VERSION, shorts(version));

export const withKeyChange = (data: Data, seconds: number): Data =>
  put(data, LAST_PASSWORD_CHANGE, littleEndian(seconds));

const timeIn = (data: Data, type: number): number => {
  const bytes = bytesOf(data, type);
  return bytes.length === 4 ? bytes.readUInt32LE() : 0;
};

/** When the keys were set, in seconds since 1970, or 0 if the entry does not say. */
export const keyChangeOf = (data: Data): number => timeIn(data, LAST_PASSWORD_CHANGE);

/** Unlike the count of wrong passwords, this time reaches the replicas, and ends a lockout there too. */
export const withUnlock = (data: Data, seconds: number): Data =>
  put(data, LAST_UNLOCK, littleEndian(seconds));

export const unlockOf = (data: Data): number => timeIn(data, LAST_UNLOCK);

/** For K/M: this master key has always been the active one. */
export const withActiveMasterKey = (data: Data, version: number): Data =>
  put(data, ACTIVE_MASTER_KEYS, shorts(1, version), littleEndian(0));

/** Names and values, as latin1. */
const rawStrings = (data: Data): Array<readonly [string, string]> => {
  const words = bytesOf(data, STRINGS).toString("latin1").split("\0");
  return Array.from({ length: (words.length - 1) >> 1 }, (_, at) => [words[at * 2]!, words[at * 2 + 1]!]);
};

const utf8 = (raw: string): string => (/[\x80-\xff]/.test(raw) ? Buffer.from(raw, "latin1").toString() : raw);

export const stringsOf = (data: Data): Record<string, string> =>
  Object.fromEntries(rawStrings(data).map(([name, value]) => [utf8(name), utf8(value)]));

/** A string that is unchanged keeps its bytes, even if they are not UTF-8. */
export const withStrings = (data: Data, strings: Readonly<Record<string, string>>): Data => {
  const stored = new Map(
    rawStrings(data).map(([name, value]) => [utf8(`${name}\0${value}\0`), [name, value]]),
  );
  const pairs = Object.entries(strings).map(([name, value]) => {
    const text = `${name}\0${value}\0`;
    const raw = stored.get(text);
    return raw ? Buffer.from(`${raw.join("\0")}\0`, "latin1") : Buffer.from(text);
  });
  return put(data, STRINGS, ...pairs);
};

// XDR: a version, the policy's name as a C string, flags, and then the password history.
const ADMINISTRATION_VERSION = 0x12345c01;
const HAS_POLICY = 0x800;
const padded = (length: number): number => Math.ceil(length / 4) * 4;

const administration = (data: Data): { policy?: string; flags: number; history: Buffer } => {
  const bytes = bytesOf(data, ADMINISTRATION);
  const length = bytes.length >= 8 ? bytes.readUInt32BE(4) : 0;
  const flagsAt = 8 + padded(length);
  if (bytes.length < flagsAt + 4) return { flags: 0, history: bigEndian(0, 0, 0) };
  const flags = bytes.readUInt32BE(flagsAt);
  const policy = flags & HAS_POLICY ? bytes.toString("latin1", 8, 7 + length) : undefined;
  return { policy, flags, history: bytes.subarray(flagsAt + 4) };
};

export const policyOf = (data: Data): string | undefined => administration(data).policy;

export const withPolicy = (data: Data, policy: string | undefined): Data => {
  const { flags, history } = administration(data);
  const length = policy === undefined ? 0 : policy.length + 1;
  const name = Buffer.alloc(padded(length));
  name.write(policy ?? "", "latin1");
  const newFlags = (policy === undefined ? flags & ~HAS_POLICY : flags | HAS_POLICY) >>> 0;
  const header = bigEndian(ADMINISTRATION_VERSION, length);
  return put(data, ADMINISTRATION, header, name, bigEndian(newFlags), history);
};
