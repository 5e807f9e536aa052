/** In the order of preference. */
const NUMBERS = {
  "aes256-cts-hmac-sha1-96": 18,
  "aes128-cts-hmac-sha1-96": 17,
  "aes256-cts-hmac-sha384-192": 20,
  "aes128-cts-hmac-sha256-128": 19,
};

export type EncryptionType = keyof typeof NUMBERS;
export const ENCRYPTION_TYPES = Object.keys(NUMBERS) as ReadonlyArray<EncryptionType>;

export const typeNumber = (name: EncryptionType): number => NUMBERS[name];

export const typeName = (type: number): string =>
  ENCRYPTION_TYPES.find((name) => NUMBERS[name] === type) ?? `encryption type ${type}`;

export const isAes = (type: number): boolean => type >= 17 && type <= 20;

/** In bytes. Keys are only ever made for the AES types, so another type is a defect. */
export const keyLength = (type: number): number => {
  if (!isAes(type)) throw new RangeError(`Cannot make a key of ${typeName(type)}`);
  return type === 17 || type === 19 ? 16 : 32;
};

/** MIT's other names for the AES types, and for groups that include them. */
const ALIASES = new Map<string, ReadonlyArray<number>>([
  ...Object.entries(NUMBERS).map(([name, type]) => [name, [type]] as const),
  ["aes128-cts", [17]],
  ["aes128-sha1", [17]],
  ["aes256-cts", [18]],
  ["aes256-sha1", [18]],
  ["aes128-sha2", [19]],
  ["aes256-sha2", [20]],
  ["aes", [17, 18, 19, 20]],
  ["default", [17, 18, 19, 20]],
]);

/** The AES types in a list of krb5.conf, where a - before a name takes it out again. */
export const parseTypeList = (list: string): ReadonlySet<number> => {
  const types = new Set<number>();
  for (const [, sign, name] of list.toLowerCase().matchAll(/([-+]?)([^\s,"]+)/g)) {
    for (const type of ALIASES.get(name!) ?? []) types[sign === "-" ? "delete" : "add"](type);
  }
  return types;
};
