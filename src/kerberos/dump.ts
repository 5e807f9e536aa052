import { Either, Number as Num, Redacted } from "effect";
import { formatEntry, nameOfLine, parseEntry } from "./entry.ts";
import { neededMasters, sameValue, withMasterKeys } from "./master-keys.ts";
import { isManagedPolicy, isManagedPolicyIntact, MANAGED_POLICY_LINE } from "./policies.ts";
import { principalCodec } from "./principal-codec.ts";
import type { Principal } from "./principal.ts";
import { MASTER, type RealmKeys } from "./realm-keys.ts";

/** A whole database, as `kdb5_util dump` writes it. */
export type Dump = Redacted.Redacted<Buffer>;

export const DUMP_HEADER = "kdb5_util load_dump version 7";

/** Each line is a string of its own, so one that is kept does not keep the others in memory. */
export function* linesOf(bytes: Buffer): Generator<string> {
  for (let start = 0, end; (end = bytes.indexOf(10, start)) >= 0; start = end + 1) {
    yield bytes.toString("latin1", start, end);
  }
}

/** MIT dumps a name that starts with a space as it is, but loads it only with the space escaped. */
const loadable = (line: string): string => {
  const entry = nameOfLine(line).startsWith(" ") ? parseEntry(line) : undefined;
  return entry ? formatEntry({ ...entry, name: `\\${entry.name}` }) : line;
};

/** Lines for a `kdb5_util load` that has had its header. */
export const loadableLines = (records: ReadonlyArray<string>): Buffer => {
  // Joining the lines first would make one more copy of a whole database.
  const lines = records.map(loadable);
  const bytes = Buffer.alloc(Num.sumAll(lines.map((line) => line.length + 1)), "\n");
  let at = 0;
  for (const line of lines) at += bytes.write(line, at, "latin1") + 1;
  return bytes;
};

/** What `kdb5_util load` takes. */
export const dumpOf = (records: ReadonlyArray<string>): Buffer => loadableLines([DUMP_HEADER, ...records]);

/** The lines after the header. */
export const recordsOf = (dump: Dump): Array<string> => [...linesOf(Redacted.value(dump))].slice(1);

/** The principals of a dump that is well formed and under this master key. An error completes "the dump ...". */
export const readDump = (
  keys: RealmKeys,
  dump: Dump,
): Either.Either<ReadonlyMap<string, Principal>, string> => {
  const bytes = Redacted.value(dump);
  if (linesOf(bytes).next().value !== DUMP_HEADER) return Either.left("is not in MIT's format, version 7");
  if (bytes.at(-1) !== 10) return Either.left("is cut short");

  const codec = principalCodec(keys);
  const principals = new Map<string, Principal>();
  const records = recordsOf(dump);
  const isOurs = codec.readMasterKeys(records) !== undefined;
  for (const [index, line] of records.entries()) {
    if (line.startsWith("policy\t")) continue;
    const entry = parseEntry(line);
    if (!entry) return Either.left(`is damaged in line ${index + 2}`);
    const principal = codec.decode(entry, line);
    if (principal) principals.set(principal.name, principal);
  }
  return isOurs ? Either.right(principals) : Either.left("is not under this realm's master key");
};

const masterPrincipal = (keys: RealmKeys): Principal => ({
  name: MASTER,
  keys: [keys.master],
  enabled: false,
  service: true,
  selfService: true,
  passwordExpires: false,
  attributes: {},
});

/**
 * The records with the master keys that the KDC pods need now. A database from before a rotation is encrypted again,
 * and one that has those keys stays as it is.
 */
const underNeededMasters = (keys: RealmKeys, records: ReadonlyArray<string>): ReadonlyArray<string> => {
  const codec = principalCodec(keys);
  const present = codec.readMasterKeys(records) ?? [];
  const needed = neededMasters(keys);
  if (needed.every((key) => present.some((one) => sameValue(key, one)))) return records;
  const name = codec.fullName(MASTER);
  const line = withMasterKeys(
    records.find((one) => nameOfLine(one) === name)!,
    needed,
    keys.generation,
  );
  codec.readMasterKeys([line]);
  return records.map((one) => (nameOfLine(one) === name ? line : (codec.reencrypt(one) ?? one)));
};

/** The only record of a new database. That of a realm which has never rotated is as `kdb5_util create` makes it. */
const masterRecord = (keys: RealmKeys, nowMs: number): string => {
  const line = principalCodec(keys).encode(masterPrincipal(keys), undefined, nowMs);
  return keys.generation === 1 ? line : withMasterKeys(line, neededMasters(keys), keys.generation);
};

/**
 * The records of a whole database: `principals` written over `base`, with the master key's entry and the
 * operator's policy. Every other principal of `base` stays as it is.
 */
export const buildRecords = (
  keys: RealmKeys,
  principals: ReadonlyArray<Principal>,
  base: Dump | undefined,
  nowMs: number,
): Array<string> => {
  const codec = principalCodec(keys);
  const entries = new Map<string, string>();
  const policies: Array<string> = [];
  const records = base ? underNeededMasters(keys, recordsOf(base)) : [masterRecord(keys, nowMs)];
  codec.readMasterKeys(records);
  for (const line of records) {
    if (line.startsWith("princ\t")) entries.set(nameOfLine(line), line);
    else if (!isManagedPolicy(line) || isManagedPolicyIntact(line)) policies.push(line);
  }
  if (!policies.some(isManagedPolicy)) policies.push(MANAGED_POLICY_LINE);

  for (const principal of principals) {
    const name = codec.fullName(principal.name);
    const line = entries.get(name);
    const entry = line === undefined ? undefined : parseEntry(line);
    const isPrincipal = entry && codec.decode(entry, line!);
    entries.set(name, codec.encode(principal, isPrincipal ? line : undefined, nowMs));
  }
  return [...entries.values(), ...policies];
};
