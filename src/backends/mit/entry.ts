import { settingsIn } from "../../kerberos/mit-settings.ts";
import type { RealmKeys } from "../../kerberos/realm-keys.ts";
import type { Account } from "../external/admin-client.ts";

export const MARK_ATTRIBUTE = "krb-operator/mark";

/** What `getprinc` shows of a principal. Times are seconds since 1970, and 0 is never. */
export interface Entry {
  readonly expires: number;
  readonly passwordExpires: number;
  readonly maxLife: number;
  readonly maxRenewableLife: number;
  /** The principal that changed it last, with its realm. */
  readonly changedBy: string;
  readonly flags: number;
  readonly version: number;
  /** The keys of that version. */
  readonly keys: ReadonlyArray<{ readonly type: number; readonly hasDefaultSalt: boolean }>;
}

export const FLAGS = {
  disallowAllTickets: 0x40,
  requiresPreauth: 0x80,
  mustChangePassword: 0x200,
  disallowService: 0x1000,
  noAuthData: 0x400000,
};

export const hasFlag = ({ flags }: Entry, flag: keyof typeof FLAGS): boolean => (flags & FLAGS[flag]) !== 0;

const TERSE_FIELDS = 16;
const FIELDS_PER_KEY = 4;

/** Reads the answer to `getprinc -terse`. Undefined if it is anything else. */
export const parseEntry = (answer: string): Entry | undefined => {
  const fields = answer.split("\t").map(Number);
  const keyCount = fields[TERSE_FIELDS - 1] ?? NaN;
  if (!answer.startsWith('"') || fields.length !== TERSE_FIELDS + keyCount * FIELDS_PER_KEY) return undefined;
  const entry = {
    expires: fields[1]!,
    passwordExpires: fields[3]!,
    maxLife: fields[4]!,
    flags: fields[7]!,
    version: fields[8]!,
    maxRenewableLife: fields[11]!,
  };
  if (!Object.values(entry).every(Number.isInteger)) return undefined;
  const keys = Array.from({ length: keyCount }, (_, at) => fields.slice(TERSE_FIELDS + at * FIELDS_PER_KEY))
    .filter(([, version]) => version === entry.version)
    .map(([parts, , type, salt]) => ({ type: type!, hasDefaultSalt: parts === 1 || salt === 0 }));
  return { ...entry, keys, changedBy: answer.split("\t")[5]!.replaceAll('"', "") };
};

/** The mark in the answer to `getstrs`. */
export const parseMark = (answer: string): string | undefined =>
  new RegExp(`^${MARK_ATTRIBUTE}: (.*)$`, "m").exec(answer)?.[1];

export const accountOf = (entry: Entry, mark: string | undefined, admin: string): Account => ({
  enabled: !hasFlag(entry, "disallowAllTickets"),
  service: !hasFlag(entry, "disallowService"),
  pac: !hasFlag(entry, "noAuthData"),
  tickets: settingsIn(entry),
  mark,
  version: entry.version,
  passwordExpires: hasFlag(entry, "mustChangePassword") || entry.passwordExpires !== 0,
  lastChangedByOther: entry.changedBy !== admin,
  details: { keys: entry.keys },
});

const [FIRST_EXPIRY, LAST_EXPIRY] = [Date.UTC(1971, 0) / 1000, Date.UTC(2000, 0) / 1000];

/**
 * `addprinc` cannot set the mark, so a new principal has this expiry until it has one. It is one of 900 million
 * seconds in the past, and only this realm Secret gives it for this name. Unfinished principals depend on it.
 */
export const unfinishedExpiry = (keys: RealmKeys, name: string): number =>
  FIRST_EXPIRY +
  (Buffer.from(keys.mac("unfinished-principal", name), "base64url").readUIntBE(0, 6) %
    (LAST_EXPIRY - FIRST_EXPIRY));
