import { Redacted } from "effect";
import { type Entry, formatEntry, parseEntry, type StoredKey, type Tagged } from "./entry.ts";
import { type MasterCipher, masterCipher } from "./master-cipher.ts";
import type { KerberosKey } from "./principal.ts";
import { type GenerationKeys, generationsInUse, type RealmKeys } from "./realm-keys.ts";
import * as Data from "./tagged-data.ts";

const RFC_3962_TYPES = [17, 18];

/** On K/M, where it can be read without any key: the generation that the database was last switched to. */
const GENERATION_ATTRIBUTE = "krb-operator/generation";

/** False for the SHA-2 types, which an administrator may have added. */
export const isUsableMaster = ({ type }: KerberosKey): boolean => RFC_3962_TYPES.includes(type);

export const sameValue = (a: KerberosKey, b: KerberosKey): boolean =>
  Redacted.value(a.value).equals(Redacted.value(b.value));

/** Undefined when none of the master keys decrypts it. */
export const decryptWith = (ciphers: ReadonlyArray<MasterCipher>, { hex }: Tagged): Buffer | undefined => {
  const stored = Buffer.from(hex, "hex");
  for (const cipher of ciphers) {
    const key = cipher.decrypt(stored);
    if (key) return key;
  }
  return undefined;
};

/**
 * A database's master keys, the newest first, found in its entry K/M as MIT's own programs find them. Those that
 * an administrator added with `kdb5_util add_mkey` are among them, unless the newest has a SHA-2 type: then only
 * `known` are. Undefined when none of `known` is a master key of this database.
 */
export const masterKeysIn = (
  entry: Entry,
  known: ReadonlyArray<KerberosKey>,
): ReadonlyArray<KerberosKey> | undefined => {
  const decrypted = (masters: ReadonlyArray<KerberosKey>, all: ReadonlyArray<StoredKey>) => {
    const ciphers = masters.filter(isUsableMaster).map(masterCipher);
    return all.flatMap(({ version, parts: [stored] }) => {
      const value = stored && decryptWith(ciphers, stored);
      return value ? [{ version, type: stored.type, value: Redacted.make(value) }] : [];
    });
  };
  const copies = Data.masterKeyCopiesOf(entry.data).map((copy) => ({ version: 0, parts: [copy] }));
  const candidates = [...entry.keys, ...copies];
  const opening = known.filter((master) => decrypted([master], candidates).length > 0);
  if (opening.length === 0) return undefined;
  const listed = decrypted(decrypted(opening, candidates), entry.keys);
  return listed.length > 0 ? listed.toSorted((a, b) => b.version - a.version) : opening;
};

const withNext = (keys: RealmKeys): ReadonlyArray<GenerationKeys> =>
  keys.next ? [keys.next, ...generationsInUse(keys)] : generationsInUse(keys);

/** The master keys that the realm's seeds give, the newest first. */
export const ownMasterKeys = (keys: RealmKeys): ReadonlyArray<KerberosKey> =>
  withNext(keys).map(({ master }) => master);

/** The generation whose master key the KDC pods are given. MIT reads only one, which must be among the database's. */
export const stashed = (keys: RealmKeys): GenerationKeys => (keys.step === "Switch" ? keys.older[0]! : keys);

/** The master keys for a new database. Until a rotation has ended, a pod may still have the previous one. */
export const neededMasters = (keys: RealmKeys): readonly [KerberosKey, ...Array<KerberosKey>] =>
  keys.step === "Switch" || keys.step === "Purge" ? [keys.master, keys.older[0]!.master] : [keys.master];

/** What the string attributes of K/M say. An administrator can change that, unlike its keys. */
export const statedGeneration = (attributes: Readonly<Record<string, string>>): number =>
  Number(/^[1-9]\d{0,3}$/.exec(attributes[GENERATION_ATTRIBUTE] ?? "")?.[0] ?? 1);

export const statedGenerationOf = (masterEntry: Entry): number =>
  statedGeneration(Data.stringsOf(masterEntry.data));

/**
 * The generation of a database with these master keys. The `stated` one counts only where they cannot tell: for a
 * generation that the realm Secret lacks, and for a switch that was cut short, since it ends by stating the new one.
 */
export const switchedGeneration = (
  keys: RealmKeys,
  masters: ReadonlyArray<KerberosKey>,
  stated: number,
): number => {
  const own = withNext(keys).find(({ master }) => masters.some((key) => sameValue(key, master)));
  if (!own) return stated;
  if (stated > keys.generation && !sameValue(masters[0]!, own.master)) return stated;
  return own === keys ? Math.min(stated, own.generation) : own.generation;
};

export const generationOfDatabase = (keys: RealmKeys, masterEntry: Entry): number =>
  switchedGeneration(
    keys,
    masterKeysIn(masterEntry, ownMasterKeys(keys)) ?? [],
    statedGenerationOf(masterEntry),
  );

/**
 * The line of K/M with exactly these master keys, of which the first is the active one. As after `kdb5_util
 * add_mkey`, each of the others also decrypts that, so a KDC that knows only one of them goes on without a restart.
 */
export const withMasterKeys = (
  line: string,
  masters: readonly [KerberosKey, ...Array<KerberosKey>],
  generation: number,
): string => {
  const entry = parseEntry(line)!;
  const [active, ...others] = masters;
  const encrypted = (key: KerberosKey, under: KerberosKey): Tagged => ({
    type: key.type,
    hex: masterCipher(under).encrypt(Redacted.value(key.value)).toString("hex"),
  });
  const copies = others.map((other) => ({ under: other.version, key: encrypted(active, other) }));
  let data = Data.withMasterKeyCopies(entry.data, active.version, copies);
  data = Data.withMasterKeyVersion(Data.withActiveMasterKey(data, active.version), active.version);
  data = Data.withStrings(data, { ...Data.stringsOf(data), [GENERATION_ATTRIBUTE]: `${generation}` });
  const keys = masters.map((key) => ({ version: key.version, parts: [encrypted(key, active)] }));
  return formatEntry({ ...entry, data, keys });
};
