import type { ClientSettings, RealmPaths, Settings } from "./client-settings.ts";
import { ENCRYPTION_TYPES, type EncryptionType, parseTypeList, typeNumber } from "./encryption-types.ts";

/** Addresses are `host` or `host:port`. */
export interface RealmAddresses {
  readonly name: string;
  readonly kdcs: ReadonlyArray<string>;
  /** The one of `kdcs` to ask again after another has refused a login. */
  readonly primary?: string;
  readonly kpasswd?: string;
  readonly kadmin?: string;
}

export interface Krb5ConfOptions extends ClientSettings {
  readonly realm: RealmAddresses;
  readonly otherRealms: ReadonlyArray<RealmAddresses>;
  /** Offered first; the other AES types follow. */
  readonly encryptionTypes: ReadonlyArray<EncryptionType>;
  /** The number of the type that the client's keys have. Without it, the first permitted one of `encryptionTypes`. */
  readonly keyType?: number;
  /** Set when the KDC can be reached over one protocol only. It wins over the user's settings. */
  readonly onlyProtocol?: "TCP" | "UDP";
}

/** The AES types of key that a client can log in with, once these settings are in its krb5.conf. */
export const permittedTypes = ({ libdefaults = {} }: ClientSettings): ReadonlySet<number> => {
  const permitted = parseTypeList(libdefaults["permitted_enctypes"] ?? "aes");
  const offered = parseTypeList(libdefaults["default_tkt_enctypes"] ?? "aes");
  return new Set([...offered].filter((type) => permitted.has(type)));
};

// Clients ask for a year and the KDC cuts that to the realm's limits, so the file outlives a change
// of them. In seconds, which every client reads.
const LIFETIME = `${365 * 24 * 3600}`;

const MIT_PREAUTH_TYPES = [17, 16, 15, 14];

// gokrb5 takes the first number for the encryption type of its key. MIT only sorts the KDC's offers by this
// list, and 18 to 20 are no ways to log in, so its choice stays the same.
const preauthTypes = (options: Krb5ConfOptions): string => {
  const permitted = permittedTypes(options);
  const types = options.encryptionTypes.map(typeNumber);
  const first = options.keyType ?? types.find((type) => permitted.has(type)) ?? types[0]!;
  return [...new Set([first, ...MIT_PREAUTH_TYPES])].join(",");
};

const libdefaults = (options: Krb5ConfOptions): Settings => {
  const { realm, encryptionTypes } = options;
  const types = [...new Set([...encryptionTypes, ...ENCRYPTION_TYPES])].join(" ");
  return {
    default_realm: realm.name,
    dns_lookup_kdc: "false",
    dns_lookup_realm: "false",
    dns_uri_lookup: "false",
    dns_canonicalize_hostname: "false",
    rdns: "false",
    qualify_shortname: "",
    // TCP first. Java reads 0 as UDP first.
    udp_preference_limit: "1",
    ticket_lifetime: LIFETIME,
    renew_lifetime: LIFETIME,
    default_tkt_enctypes: types,
    default_tgs_enctypes: types,
    permitted_enctypes: types,
    preferred_preauth_types: preauthTypes(options),
  };
};

// A message above this size goes over TCP. Heimdal reads only large_message_size, and never falls back to TCP
// when UDP is silent. 32700 is the most that the others accept.
const FIRST_PROTOCOL = {
  TCP: { udp_preference_limit: "1", large_message_size: "1" },
  UDP: { udp_preference_limit: "32700", large_message_size: "32700" },
};

// After an empty value MIT would look for the { of a subsection.
const relations = (settings: Settings): Array<string> =>
  Object.entries(settings).map(([key, value]) => `  ${key} = ${value.trim() || '""'}`);

// gokrb5 adds the default port only to an address that has no colon.
const withPort = (kdc: string): string => (kdc.endsWith("]") ? `${kdc}:88` : kdc);

const block = (name: string, lines: ReadonlyArray<string>): Array<string> => [
  `  ${name} = {`,
  ...lines.map((line) => `    ${line}`),
  "  }",
];

const realmLines = (
  { name, kdcs, primary, kpasswd, kadmin }: RealmAddresses,
  rules: ReadonlyArray<string> = [],
): Array<string> =>
  block(name, [
    ...kdcs.map((kdc) => `kdc = ${withPort(kdc)}`),
    // MIT before 1.19 and gokrb5 know only this name for primary_kdc.
    ...(primary ? [`master_kdc = ${withPort(primary)}`] : []),
    ...(kpasswd ? [`kpasswd_server = ${kpasswd}`] : []),
    ...(kadmin ? [`admin_server = ${kadmin}`] : []),
    ...rules.map((rule) => `auth_to_local = ${rule}`),
  ]);

const section = (name: string, lines: ReadonlyArray<string>): string =>
  lines.length > 0 ? `[${name}]\n${lines.join("\n")}\n` : "";

/**
 * Our clients follow a path outwards. Our KDC and services check the same path inwards, on the tickets of the
 * far realm's clients. Empty without paths.
 */
export const capathsSection = (ours: string, paths: RealmPaths = {}): string => {
  const steps = (to: string, path: ReadonlyArray<string>) => path.map((realm) => `${to} = ${realm}`);
  const outwards = Object.entries(paths).flatMap(([far, path]) => steps(far, path));
  const inwards = Object.entries(paths).flatMap(([far, path]) => block(far, steps(ours, path.toReversed())));
  return section("capaths", outwards.length > 0 ? [...block(ours, outwards), ...inwards] : []);
};

/** A client's krb5.conf. It needs no DNS record but the KDCs' addresses. */
export const krb5Conf = (options: Krb5ConfOptions): string =>
  [
    section(
      "libdefaults",
      relations({
        ...libdefaults(options),
        ...options.libdefaults,
        ...(options.onlyProtocol && FIRST_PROTOCOL[options.onlyProtocol]),
      }),
    ),
    section("realms", [
      ...realmLines(options.realm, options.authToLocal),
      ...options.otherRealms.flatMap((realm) => realmLines(realm)),
    ]),
    section("domain_realm", relations(options.domainRealm ?? {})),
    capathsSection(options.realm.name, options.capaths),
  ]
    .filter((text) => text !== "")
    .join("\n");
