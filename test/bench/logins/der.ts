// The little of DER that Kerberos' messages need. The driver builds some 100,000 of them before it starts its clock.

export function tagged(tag: number, ...parts: Buffer[]): Buffer {
  const size = parts.reduce((sum, part) => sum + part.length, 0);
  const length = size < 0x80 ? [size] : size < 0x100 ? [0x81, size] : [0x82, size >> 8, size & 0xff];
  return Buffer.concat([Buffer.from([tag, ...length]), ...parts]);
}

export const sequence = (...items: Buffer[]) => tagged(0x30, ...items);
export const octets = (bytes: Buffer) => tagged(0x04, bytes);
export const text = (value: string) => tagged(0x1b, Buffer.from(value));
export const noFlags = tagged(0x03, Buffer.alloc(5));
export const time = (date: Date) => tagged(0x18, Buffer.from(date.toISOString().replace(/[-:T]|\.\d+/g, "")));

/** For 0 up to 2^31 - 1. */
export function integer(value: number): Buffer {
  const bytes = Buffer.allocUnsafe(((32 - Math.clz32(value)) >> 3) + 1);
  bytes.writeIntBE(value, 0, bytes.length);
  return tagged(0x02, bytes);
}

/** A sequence whose fields have these numbers as their tags. */
export const fields = (values: Record<number, Buffer | undefined>) =>
  sequence(...Object.entries(values).flatMap(([tag, value]) => (value ? tagged(0xa0 + +tag, value) : [])));

export const application = (tag: number, value: Buffer) => tagged(0x60 + tag, value);

function split(bytes: Buffer) {
  const start = bytes[1] < 0x80 ? 2 : 2 + bytes[1] - 0x80;
  const end = start + (start === 2 ? bytes[1] : bytes.readUIntBE(2, start - 2));
  return { content: bytes.subarray(start, end), rest: bytes.subarray(end) };
}

export const contentOf = (value: Buffer) => split(value).content;

export const integerOf = (value: Buffer) => contentOf(value).reduce((sum, byte) => sum * 256 + byte, 0);

/** A field of a sequence, which may be inside an application tag. */
export function field(value: Buffer, tag: number): Buffer {
  let rest = contentOf(value[0] === 0x30 ? value : contentOf(value));
  for (; rest.length > 0; rest = split(rest).rest) if (rest[0] === 0xa0 + tag) return contentOf(rest);
  throw new Error(`there is no field ${tag}`);
}
