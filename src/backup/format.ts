import { createHash } from "node:crypto";
import { Either, Redacted, Schema } from "effect";
import { type Dump, readDump } from "../kerberos/dump.ts";
import { decodeGenerations, encodeSeeds, encodeState, isUnrotated } from "../kerberos/generations-format.ts";
import type { Generations } from "../kerberos/generations.ts";
import type { Principal } from "../kerberos/principal.ts";
import { keysOf, type RealmKeys } from "../kerberos/realm-keys.ts";
import { BackupError } from "./errors.ts";

// A decrypted backup is a line with the version, a line of JSON, and then the dump as MIT wrote it.

export interface Backup {
  readonly realm: string;
  readonly createdAt: Date;
  /** The content of the realm Secret. */
  readonly generations: Generations;
  readonly dump: Dump;
}

/** A backup whose dump is complete, and is encrypted with a master key derived from one of its seeds. */
export interface CheckedBackup extends Backup {
  readonly keys: RealmKeys;
  readonly principals: ReadonlyMap<string, Principal>;
}

const TITLE = "krb-operator backup";
/** A realm that has never rotated is still written in the first, which every release reads. */
const NEWEST_VERSION = 2;

const Header = Schema.parseJson(
  Schema.Struct({
    realm: Schema.String.pipe(Schema.pattern(/^[\w.-]+$/)),
    createdAt: Schema.Date,
    /** Only in version 1. */
    seed: Schema.optional(Schema.String),
    /** Only in version 2: the realm Secret's data. */
    secret: Schema.optional(Schema.Record({ key: Schema.String, value: Schema.String })),
    dumpSha256: Schema.String,
  }),
);

const sha256 = (dump: Dump): string => createHash("sha256").update(Redacted.value(dump)).digest("hex");

export const checkBackup = (backup: Backup): Either.Either<CheckedBackup, BackupError> => {
  const keys = keysOf(backup.realm, backup.generations);
  return Either.mapBoth(readDump(keys, backup.dump), {
    onLeft: (cause) => new BackupError(`The backup's database ${cause}.`),
    onRight: (principals) => ({ ...backup, keys, principals }),
  });
};

export const encodeBackup = ({ realm, createdAt, generations, dump }: Backup): Redacted.Redacted<Buffer> => {
  const secret = { ...encodeSeeds(generations), ...encodeState(realm, generations) };
  const [version, content] = isUnrotated(generations)
    ? [1, { seed: secret["seed"] }]
    : [NEWEST_VERSION, { secret }];
  const fields = { realm, createdAt, ...content, dumpSha256: sha256(dump) };
  const head = `${TITLE} ${version}\n${Schema.encodeSync(Header)(fields)}\n`;
  return Redacted.make(Buffer.concat([Buffer.from(head), Redacted.value(dump)]));
};

export const decodeBackup = (plain: Redacted.Redacted<Buffer>): Either.Either<CheckedBackup, BackupError> => {
  const refuse = (message: string) => Either.left(new BackupError(message));
  const bytes = Redacted.value(plain);
  const headerStart = bytes.indexOf("\n") + 1;
  const dumpStart = bytes.indexOf("\n", headerStart) + 1;

  const version = new RegExp(`^${TITLE} (\\d{1,9})\n$`).exec(bytes.toString("latin1", 0, headerStart))?.[1];
  if (version === undefined) return refuse("The file decrypts, but it is not a backup by krb-operator.");
  if (Number(version) > NEWEST_VERSION) {
    return refuse(`The backup has format ${version}, which needs a newer krb-operator.`);
  }
  // The parser's own message would quote the seed.
  const header = Schema.decodeEither(Header)(bytes.toString("utf8", headerStart, dumpStart));
  const dump = Redacted.make(bytes.subarray(dumpStart));
  if (Either.isLeft(header) || header.right.dumpSha256 !== sha256(dump)) {
    return refuse("The backup was cut short or altered before it was encrypted.");
  }
  const { realm, createdAt, seed = "", secret = { seed } } = header.right;
  return Either.match(decodeGenerations(realm, secret), {
    onLeft: (problem) => refuse(`The backup's realm Secret ${problem}.`),
    onRight: (generations) => checkBackup({ realm, createdAt, generations, dump }),
  });
};
