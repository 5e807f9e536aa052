/** Bytes with a type, as a dump has them. */
export interface Tagged {
  readonly type: number;
  readonly hex: string;
}

export interface StoredKey {
  readonly version: number;
  /** The encrypted key, then its salt unless that is the default one. */
  readonly parts: ReadonlyArray<Tagged>;
}

/** A `princ` line of a version 7 dump. Text is latin1, one character for each byte, so nothing is lost. */
export interface Entry {
  /** With the realm, and escaped as MIT does. */
  readonly name: string;
  readonly flags: number;
  readonly maxLife: number;
  readonly maxRenewableLife: number;
  readonly expires: number;
  readonly passwordExpires: number;
  /** Last success, last failure and failure count, which the KDC itself writes. */
  readonly logins: ReadonlyArray<number>;
  readonly data: ReadonlyArray<Tagged>;
  readonly keys: ReadonlyArray<StoredKey>;
  readonly extraHex: string;
}

const BASE_LENGTH = 38;
const NAME_FIELD = 6;

const orMinusOne = (hex: string): string => hex || "-1";
const formatTagged = ({ type, hex }: Tagged): string => `${type}\t${hex.length / 2}\t${orMinusOne(hex)}`;

export const formatEntry = (entry: Entry): string =>
  [
    "princ",
    BASE_LENGTH,
    entry.name.length,
    entry.data.length,
    entry.keys.length,
    entry.extraHex.length / 2,
    entry.name,
    entry.flags,
    entry.maxLife,
    entry.maxRenewableLife,
    entry.expires,
    entry.passwordExpires,
    ...entry.logins,
    ...entry.data.map(formatTagged),
    ...entry.keys.flatMap(({ version, parts }) => [parts.length, version, ...parts.map(formatTagged)]),
    `${orMinusOne(entry.extraHex)};`,
  ].join("\t");

/** Undefined unless the line is one whole entry. */
export const parseEntry = (line: string): Entry | undefined => {
  if (!line.startsWith("princ\t") || !line.endsWith(";")) return undefined;
  const fields = line.slice(0, -1).split("\t");
  let next = 2;
  let valid = true;
  const number = (): number => {
    const value = Number(fields[next++] || NaN);
    valid &&= Number.isInteger(value);
    return value;
  };
  const hex = (length: number): string => {
    const text = fields[next++] ?? "";
    valid &&= length === 0 ? text === "-1" : text.length === length * 2;
    return length === 0 ? "" : text;
  };
  const tagged = (): Tagged => ({ type: number(), hex: hex(number()) });
  const several = <A>(count: number, read: () => A): Array<A> => {
    const items: Array<A> = [];
    while (valid && items.length < count) items.push(read());
    return items;
  };
  const key = (): StoredKey => {
    const count = number();
    return { version: number(), parts: several(count, tagged) };
  };

  const [nameLength, dataCount, keyCount, extraLength] = [number(), number(), number(), number()];
  const entry: Entry = {
    name: fields[next++] ?? "",
    flags: number(),
    maxLife: number(),
    maxRenewableLife: number(),
    expires: number(),
    passwordExpires: number(),
    logins: several(3, number),
    data: several(dataCount, tagged),
    keys: several(keyCount, key),
    extraHex: hex(extraLength),
  };
  return valid && next === fields.length && entry.name.length === nameLength ? entry : undefined;
};

export const nameOfLine = (line: string): string => line.split("\t", NAME_FIELD + 1)[NAME_FIELD] ?? "";

/** Whether two lines differ at most in the login times and failure count. */
export const sameEntry = (a: string, b: string): boolean => {
  const withoutLogins = (line: string): string => line.replace(/^((?:[^\t]*\t){12})(?:[^\t]*\t){3}/, "$1");
  return a === b || withoutLogins(a) === withoutLogins(b);
};
