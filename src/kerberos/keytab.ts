import { Data, Either, Redacted } from "effect";
import type { KerberosKey } from "./principal.ts";

export interface KeytabEntry {
  readonly realm: string;
  /** Components joined by `/`. A slash or backslash within a component has a backslash before it. */
  readonly name: string;
  readonly key: KerberosKey;
  /** Seconds since 1970; written as 0 when absent. */
  readonly timestamp?: number;
}

export class KeytabError extends Data.TaggedError("KeytabError")<{ readonly message: string }> {}

const FORMAT = 0x0502;
const NAME_TYPE_PRINCIPAL = 1;

const integer = (bytes: number, value: number): Buffer => {
  const buffer = Buffer.allocUnsafe(bytes);
  buffer.writeUIntBE(value, 0, bytes);
  return buffer;
};

const counted = (bytes: Buffer): Array<Buffer> => [integer(2, bytes.length), bytes];

const splitName = (name: string): Array<string> =>
  Array.from(`${name}/`.matchAll(/((?:\\.|[^\\/])*)\//gs), (match) => match[1]!.replace(/\\(.)/gs, "$1"));

const encodeEntry = ({ realm, name, key, timestamp = 0 }: KeytabEntry): Array<Buffer> => {
  const components = splitName(name);
  const body = Buffer.concat([
    integer(2, components.length),
    ...[realm, ...components].flatMap((text) => counted(Buffer.from(text))),
    integer(4, NAME_TYPE_PRINCIPAL),
    integer(4, timestamp),
    integer(1, key.version % 256),
    integer(2, key.type),
    ...counted(Redacted.value(key.value)),
    integer(4, key.version),
  ]);
  return [integer(4, body.length), body];
};

/** MIT's format, version 2. The same entries in the same order always give the same bytes. */
export const encodeKeytab = (entries: ReadonlyArray<KeytabEntry>): Buffer =>
  Buffer.concat([integer(2, FORMAT), ...entries.flatMap(encodeEntry)]);

/** Throws a RangeError when a field runs past the end of the entry. */
const decodeEntry = (body: Buffer): KeytabEntry => {
  let offset = 0;
  const take = (length: number): Buffer => {
    if (offset + length > body.length) throw new RangeError();
    return body.subarray(offset, (offset += length));
  };
  const number = (bytes: number): number => take(bytes).readUIntBE(0, bytes);
  const text = (): string => take(number(2)).toString();

  const count = number(2);
  const realm = text();
  const name = Array.from({ length: count }, () => text().replace(/[\\/]/g, "\\$&")).join("/");
  take(4);
  const timestamp = number(4);
  const shortVersion = number(1);
  const type = number(2);
  const value = Redacted.make(Buffer.from(take(number(2))));
  // The full version is optional, and zero there is padding.
  const version = (body.length - offset >= 4 && number(4)) || shortVersion;
  return { realm, name, key: { version, type, value }, timestamp };
};

export const decodeKeytab = (bytes: Uint8Array): Either.Either<ReadonlyArray<KeytabEntry>, KeytabError> => {
  const file = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  if (file.length < 2 || file.readUInt16BE(0) !== FORMAT) {
    return Either.left(new KeytabError({ message: "it does not start as a version 2 keytab does" }));
  }
  const entries: Array<KeytabEntry> = [];
  return Either.try({
    try: () => {
      for (let offset = 2; offset < file.length;) {
        // A negative size is the hole that a removed entry left, and zero ends the file.
        const size = file.readInt32BE(offset);
        if (size === 0) break;
        const end = offset + 4 + Math.abs(size);
        if (end > file.length) throw new RangeError();
        if (size > 0) entries.push(decodeEntry(file.subarray(offset + 4, end)));
        offset = end;
      }
      return entries;
    },
    catch: () => new KeytabError({ message: `its entry ${entries.length + 1} is cut short or damaged` }),
  });
};
