import type { Entry } from "ldapts";
import type { PrincipalSettings } from "../../kerberos/settings.ts";
import { type Domain, hasInstance, loginName } from "./names.ts";

export const ATTRIBUTES = [
  "objectGUID",
  "sAMAccountName",
  "userPrincipalName",
  "servicePrincipalName",
  "userAccountControl",
  "accountExpires",
  "pwdLastSet",
  "msDS-SupportedEncryptionTypes",
  "msDS-KeyVersionNumber",
  "adminDescription",
  "adminDisplayName",
  "wbemPath",
];

export const valuesOf = (entry: Entry, attribute: string): ReadonlyArray<string> =>
  [entry[attribute] ?? []].flat().map(String);

export const valueOf = (entry: Entry, attribute: string): string | undefined => valuesOf(entry, attribute)[0];

// Bits of userAccountControl, by their names in MS-ADTS 2.2.16.
const ACCOUNT_DISABLE = 0x2;
const PASSWD_NOTREQD = 0x20;
const ENCRYPTED_TEXT_PASSWORD_ALLOWED = 0x80;
const NORMAL_ACCOUNT = 0x200;
const DONT_EXPIRE_PASSWD = 0x1_0000;
const SMARTCARD_REQUIRED = 0x4_0000;
const NOT_DELEGATED = 0x10_0000;
const USE_DES_KEY_ONLY = 0x20_0000;
const DONT_REQUIRE_PREAUTH = 0x40_0000;
const HARMFUL =
  PASSWD_NOTREQD |
  ENCRYPTED_TEXT_PASSWORD_ALLOWED |
  SMARTCARD_REQUIRED |
  USE_DES_KEY_ONLY |
  DONT_REQUIRE_PREAUTH;

const NEVER = ["0", "9223372036854775807"];

/** accountExpires counts 100 nanoseconds from 1601, which is so many seconds before 1970. */
const [TICKS_PER_SECOND, SECONDS_BEFORE_1970] = [10_000_000n, 11_644_473_600n];

const TYPE_BITS: Readonly<Record<number, number>> = { 17: 0x8, 18: 0x10 };

/** The value of msDS-SupportedEncryptionTypes for these encryption types. */
export const typeBits = (types: ReadonlyArray<number>): number =>
  types.reduce((bits, type) => bits | TYPE_BITS[type]!, 0);

const AES = typeBits([17, 18]);

/**
 * What the operator last wrote. The account's other attributes cannot tell: a disabled account has no service name,
 * and neither has one whose name has a single component. It also shows which of them were edited since.
 */
export interface Written {
  readonly enabled: boolean;
  readonly service: boolean;
  readonly types: number;
}

export const encodeWritten = ({ enabled, service, types }: Written): string =>
  `enabled=${enabled} service=${service} types=${types}`;

const controlOf = (entry: Entry): number => Number(valueOf(entry, "userAccountControl") ?? NORMAL_ACCOUNT);

export const isDisabled = (entry: Entry): boolean => (controlOf(entry) & ACCOUNT_DISABLE) !== 0;

const hasServiceNames = (entry: Entry): boolean => valuesOf(entry, "servicePrincipalName").length > 0;

/** If someone has cleared or garbled adminDisplayName, the account counts as written the way it is. */
export const writtenOf = (entry: Entry): Written => {
  const found = /^enabled=(true|false) service=(true|false) types=(8|16|24)$/.exec(
    valueOf(entry, "adminDisplayName") ?? "",
  );
  if (found) return { enabled: found[1] === "true", service: found[2] === "true", types: Number(found[3]) };
  return {
    enabled: !isDisabled(entry) || hasServiceNames(entry),
    service: hasServiceNames(entry),
    types: Number(valueOf(entry, "msDS-SupportedEncryptionTypes")) & AES || AES,
  };
};

export type Values = Readonly<Record<string, ReadonlyArray<string>>>;

/** The attributes of `values` in which the entry differs. */
export const differences = (entry: Entry, values: Values): Values =>
  Object.fromEntries(
    Object.entries(values).filter(
      ([attribute, wanted]) => JSON.stringify(valuesOf(entry, attribute)) !== JSON.stringify(wanted),
    ),
  );

/** All that it takes to disable an account, so that no other edit can stand in the way. The KDC would go on issuing tickets for its service names. */
export const disabledValues = (entry: Entry): Values => ({
  userAccountControl: [`${controlOf(entry) | ACCOUNT_DISABLE}`],
  servicePrincipalName: [],
});

/** What the entry should have. Other bits of userAccountControl, such as those for delegation, are the administrators'. */
export const wantedValues = (name: string, entry: Entry, written: Written, domain: Domain): Values => ({
  userPrincipalName: [loginName(name, domain)],
  servicePrincipalName: written.enabled && written.service && hasInstance(name) ? [name] : [],
  userAccountControl: [
    `${(controlOf(entry) & ~(HARMFUL | ACCOUNT_DISABLE)) | DONT_EXPIRE_PASSWD | (written.enabled ? 0 : ACCOUNT_DISABLE)}`,
  ],
  "msDS-SupportedEncryptionTypes": [`${written.types}`],
  // -1 stands for the present time.
  ...(valueOf(entry, "pwdLastSet") === "0" && { pwdLastSet: ["-1"] }),
});

export const ticketsOf = (entry: Entry): PrincipalSettings => {
  const expires = valueOf(entry, "accountExpires") ?? "0";
  const seconds = Number(BigInt(expires) / TICKS_PER_SECOND - SECONDS_BEFORE_1970);
  return {
    expiresAt: NEVER.includes(expires) ? undefined : seconds * 1000,
    notForwardable: controlOf(entry) & NOT_DELEGATED ? true : undefined,
  };
};

const ticksOf = (time: number): string => `${(BigInt(time / 1000) + SECONDS_BEFORE_1970) * TICKS_PER_SECOND}`;

/** Adds an expiry and the flag against forwarding to `values`, which must have a userAccountControl. */
export const withTickets = (values: Values, entry: Entry, tickets: PrincipalSettings | undefined): Values => {
  if (!tickets) return values;
  const { expiresAt, notForwardable } = tickets;
  const control = Number(values["userAccountControl"]![0]) & ~NOT_DELEGATED;
  return {
    ...values,
    userAccountControl: [`${control | (notForwardable ? NOT_DELEGATED : 0)}`],
    ...(expiresAt !== ticketsOf(entry).expiresAt && {
      accountExpires: [expiresAt === undefined ? "0" : ticksOf(expiresAt)],
    }),
  };
};

/** The attributes that are not as the operator wrote them. Of a disabled account, only those that enable it count. */
export const editsOf = (name: string, entry: Entry, domain: Domain): ReadonlyArray<string> => {
  const written = writtenOf(entry);
  const wanted = written.enabled ? wantedValues(name, entry, written, domain) : disabledValues(entry);
  return Object.keys(differences(entry, wanted));
};
