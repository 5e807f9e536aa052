import { Array as Arr, Redacted } from "effect";
import { type Entry, formatEntry, nameOfLine, parseEntry, type StoredKey } from "./entry.ts";
import { sameKey } from "./keys.ts";
import { masterCipher } from "./master-cipher.ts";
import { decryptWith, isUsableMaster, masterKeysIn, ownMasterKeys, sameValue } from "./master-keys.ts";
import { settingsIn, UNLIMITED, withFlag, withSettings } from "./mit-settings.ts";
import {
  MUST_CHANGE_PASSWORD,
  passwordStateIn,
  samePasswordState,
  withPasswordState,
} from "./password-state.ts";
import { MANAGED_POLICY, PLACEHOLDER_POLICY } from "./policies.ts";
import type { KerberosKey, Principal } from "./principal.ts";
import { MASTER, type RealmKeys } from "./realm-keys.ts";
import * as Data from "./tagged-data.ts";

const NO_TGT_BASED = 0x4;
export const NO_TICKETS = 0x40;
const PREAUTH = 0x80;
const NOT_A_SERVICE = 0x1000;
const PASSWORD_SERVICE = 0x2000;
const NO_AUTH_DATA = 0x400000;
const LOCKDOWN_KEYS = 0x800000;

/** What `kdb5_util create` gives the realm's own principals. */
const defaultsByName = (name: string): Partial<Entry> => {
  const admin = PREAUTH | LOCKDOWN_KEYS | NO_TGT_BASED;
  if (name === MASTER) return { flags: PREAUTH | LOCKDOWN_KEYS, data: Data.withActiveMasterKey([], 1) };
  if (name === "kadmin/admin") return { flags: admin, maxLife: 3 * 3600 };
  if (name === "kadmin/changepw") return { flags: admin | PASSWORD_SERVICE, maxLife: 300 };
  return name.startsWith("krbtgt/") ? { flags: PREAUTH | LOCKDOWN_KEYS } : {};
};

export const WRITER = "krb-operator";

/** Whether someone other than the operator wrote the entry last. */
export const isEditedByHand = ({ stored }: Principal): boolean => {
  const entry = stored && parseEntry(Redacted.value(stored));
  return entry !== undefined && !Data.modifierOf(entry.data).startsWith(`${WRITER}@`);
};

/** When its keys were last set, in milliseconds since 1970, to the second. */
export const keyChangeTime = ({ stored }: Principal): number =>
  1000 * Data.keyChangeOf((stored && parseEntry(Redacted.value(stored)))?.data ?? []);

/** Turns principals into dump lines and back. A name in another realm keeps its `@REALM`. */
export interface PrincipalCodec {
  readonly fullName: (name: string) => string;
  readonly shortName: (fullName: string) => string;
  /**
   * Takes the master keys from the line of K/M, if it is among these, before the others are decoded.
   * Returns them if that line is there and one of the realm's own master keys decrypts it.
   */
  readonly readMasterKeys: (lines: ReadonlyArray<string>) => ReadonlyArray<KerberosKey> | undefined;
  /** The line with all keys under the master key that new ones get. Undefined if they are, or cannot be decrypted. */
  readonly reencrypt: (line: string) => string | undefined;
  /** Undefined for a placeholder, an entry that only reserves its name. */
  readonly decode: (entry: Entry, line: string) => Principal | undefined;
  /** Fields that `Principal` does not have are copied from `stored`, the entry's current line. */
  readonly encode: (principal: Principal, stored: string | undefined, nowMs: number) => string;
}

export const principalCodec = (realmKeys: RealmKeys): PrincipalCodec => {
  const { realm } = realmKeys;
  const own = ownMasterKeys(realmKeys);
  /** New keys are encrypted under the newest of the realm's own master keys that the database has. */
  let { master } = realmKeys;
  let cipher = masterCipher(master);
  let ciphers = [cipher];
  let seen: ReadonlyArray<KerberosKey> = [];
  const suffix = `@${realm}`;
  const hasRealm = (name: string): boolean => name.replace(/\\./gs, "").includes("@");
  const fullName = (name: string): string => (hasRealm(name) ? name : name + suffix);
  const shortName = (full: string): string => {
    const name = full.slice(0, -suffix.length);
    return full.endsWith(suffix) && !hasRealm(name) ? name : full;
  };

  const readMasterKeys: PrincipalCodec["readMasterKeys"] = (lines) => {
    const name = fullName(MASTER);
    const entry = parseEntry(lines.find((line) => nameOfLine(line) === name) ?? "");
    const masters = entry && masterKeysIn(entry, own);
    if (!masters) return undefined;
    master = masters.find((one) => own.some((key) => sameValue(key, one))) ?? master;
    cipher = masterCipher(master);
    // Entries stay under an earlier master key until they are encrypted again, so none that was seen is forgotten.
    seen = Arr.dedupeWith([master, ...masters.filter(isUsableMaster), ...seen], sameValue);
    ciphers = seen.map(masterCipher);
    return masters;
  };

  const decodeKey = ({ version, parts: [key] }: StoredKey): KerberosKey | undefined => {
    const value = key && decryptWith(ciphers, key);
    return value && { version, type: key.type, value: Redacted.make(value) };
  };

  /** An unchanged key keeps its salt. An entry has one master key, so adding a key encrypts all under the realm's own. */
  const encodeKeys = (
    keys: ReadonlyArray<KerberosKey>,
    stored: ReadonlyArray<StoredKey>,
  ): ReadonlyArray<StoredKey> => {
    const spare = new Map(stored.map((form) => [form, decodeKey(form)]));
    const forms = keys.map((key) => {
      const kept = [...spare].find(([, other]) => other && sameKey(key, other))?.[0];
      return kept && spare.delete(kept) ? kept : undefined;
    });
    if (forms.every((form) => form !== undefined)) return forms;
    return keys.map(({ version, type, value }, at) => {
      const form = forms[at];
      if (form && decryptWith([cipher], form.parts[0]!)) return form;
      const hex = cipher.encrypt(Redacted.value(value)).toString("hex");
      return { version, parts: [{ type, hex }, ...(form?.parts.slice(1) ?? [])] };
    });
  };

  const reencrypt: PrincipalCodec["reencrypt"] = (line) => {
    const entry = parseEntry(line);
    const isDone = ({ parts: [key] }: StoredKey): boolean => !key || decryptWith([cipher], key) !== undefined;
    if (!entry || entry.name === fullName(MASTER) || entry.keys.every(isDone)) return undefined;
    const keys = entry.keys.flatMap(({ version, parts: [key, ...salt] }) => {
      const value = key && decryptWith(ciphers, key);
      return value
        ? { version, parts: [{ ...key, hex: cipher.encrypt(value).toString("hex") }, ...salt] }
        : [];
    });
    return keys.length === entry.keys.length
      ? formatEntry({ ...entry, keys, data: Data.withMasterKeyVersion(entry.data, master.version) })
      : undefined;
  };

  const decode: PrincipalCodec["decode"] = (entry, line) => {
    const policy = Data.policyOf(entry.data);
    if (policy === PLACEHOLDER_POLICY && entry.keys.length === 0) return undefined;
    // An interrupted write can leave the same key in an entry twice.
    const distinct = entry.keys.filter(
      (key, at) => at === 0 || key.parts[0]?.hex !== entry.keys[at - 1]!.parts[0]?.hex,
    );
    const keys = distinct.map((key) => decodeKey(key));
    return {
      name: shortName(entry.name),
      ...(keys.every((key) => key !== undefined)
        ? { keys: keys.sort((a, b) => b.version - a.version) }
        : { keys: [], unreadable: true }),
      enabled: !(entry.flags & NO_TICKETS),
      service: !(entry.flags & NOT_A_SERVICE),
      selfService: policy !== MANAGED_POLICY,
      passwordExpires: Boolean(entry.flags & MUST_CHANGE_PASSWORD) || entry.passwordExpires !== 0,
      passwordState: policy === MANAGED_POLICY ? undefined : passwordStateIn(entry),
      pac: !(entry.flags & NO_AUTH_DATA),
      settings: settingsIn(entry),
      attributes: Data.stringsOf(entry.data),
      stored: Redacted.make(line),
    };
  };

  const blank = (name: string): Entry => ({
    name,
    flags: PREAUTH,
    maxLife: UNLIMITED,
    maxRenewableLife: UNLIMITED,
    expires: 0,
    passwordExpires: 0,
    logins: [0, 0, 0],
    data: [],
    keys: [],
    extraHex: "",
    ...defaultsByName(name),
  });

  const encode: PrincipalCodec["encode"] = (principal, stored, nowMs) => {
    const seconds = Math.floor(nowMs / 1000);
    const old = (stored === undefined ? undefined : parseEntry(stored)) ?? blank(principal.name);
    const keys = principal.unreadable ? old.keys : encodeKeys(principal.keys, old.keys);
    const oldPolicy = Data.policyOf(old.data);
    const ownPolicy = oldPolicy === MANAGED_POLICY ? undefined : oldPolicy;

    let data = Data.withPolicy(old.data, principal.selfService ? ownPolicy : MANAGED_POLICY);
    data = Data.withStrings(data, principal.attributes);
    data = Data.withModification(data, WRITER + suffix, seconds);
    if (keys.some((key) => !old.keys.includes(key)))
      data = Data.withMasterKeyVersion(Data.withKeyChange(data, seconds), master.version);

    let flags = withFlag(old.flags, NO_TICKETS, !principal.enabled);
    flags = withFlag(flags, NOT_A_SERVICE, !principal.service);
    if (principal.pac !== undefined) flags = withFlag(flags, NO_AUTH_DATA, !principal.pac);
    if (!principal.passwordExpires) flags &= ~MUST_CHANGE_PASSWORD;
    else if (old.passwordExpires === 0) flags |= MUST_CHANGE_PASSWORD;

    const { settings = { ...settingsIn(old), expiresAt: undefined }, passwordState } = principal;
    const passwordExpires = principal.passwordExpires ? old.passwordExpires : 0;
    const name = fullName(principal.name);
    const entry = withSettings({ ...old, name, flags, passwordExpires, data, keys }, settings);
    const setsPasswordState =
      principal.selfService && passwordState && !samePasswordState(passwordState, passwordStateIn(old));
    return formatEntry(setsPasswordState ? withPasswordState(entry, passwordState) : entry);
  };

  return { fullName, shortName, readMasterKeys, reencrypt, decode, encode };
};
