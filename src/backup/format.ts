import { createHash } from "node:crypto";
import { Either, Redacted, Schema } from "effect";
import { type Dump, readDump } from "../kerberos/dump.ts";
import type { Principal } from "../kerberos/principal.ts";
import { type RealmKeys, realmKeys } from "../kerberos/realm-keys.ts";
import { BackupError } from "./errors.ts";

// A decrypted backup is a line with the version, a line of JSON, and then the dump as MIT wrote it.

export interface Backup {
  readonly realm: string;
  readonly createdAt: Date;
  /** The content of the realm Secret. */
  readonly seed: Redacted.Redacted<Buffer>;
  readonly dump: Dump;
}

/** A backup whose dump is complete, and is encrypted with the master key derived from its seed. */
export interface CheckedBackup extends Backup {
  readonly keys: RealmKeys;
  readonly principals: ReadonlyMap<string, Principal>;
}

const TITLE = "krb-operator backup";
const VERSION = 1;

const Header = Schema.parseJson(
  Schema.Struct({
    realm: Schema.String.pipe(Schema.pattern(/^[\w.-]+$/)),
    createdAt: Schema.Date,
    seed: Schema.Uint8ArrayFromBase64,
    dumpSha256: Schema.String,
  }),
);

const sha256 = (dump: Dump): string => createHash("sha256").update(Redacted.value(dump)).digest("hex");

export const checkBackup = (backup: Backup): Either.Either<CheckedBackup, BackupError> => {
  const keys = realmKeys(backup.realm, backup.seed);
  return Either.mapBoth(readDump(keys, backup.dump), {
    onLeft: (cause) => new BackupError(`The backup's database ${cause}.`),
    onRight: (principals) => ({ ...backup, keys, principals }),
  });
};

export const encodeBackup = ({ realm, createdAt, seed, dump }: Backup): Redacted.Redacted<Buffer> => {
  const fields = { realm, createdAt, seed: Redacted.value(seed), dumpSha256: sha256(dump) };
  const head = `${TITLE} ${VERSION}\n${Schema.encodeSync(Header)(fields)}\n`;
  return Redacted.make(Buffer.concat([Buffer.from(head), Redacted.value(dump)]));
};

export const decodeBackup = (plain: Redacted.Redacted<Buffer>): Either.Either<CheckedBackup, BackupError> => {
  const refuse = (message: string) => Either.left(new BackupError(message));
  const bytes = Redacted.value(plain);
  const headerStart = bytes.indexOf("\n") + 1;
  const dumpStart = bytes.indexOf("\n", headerStart) + 1;

  const version = new RegExp(`^${TITLE} (\\d{1,9})\n$`).exec(bytes.toString("latin1", 0, headerStart))?.[1];
  if (version === undefined) return refuse("The file decrypts, but it is not a backup by krb-operator.");
  if (Number(version) !== VERSION) {
    return refuse(`The backup has format ${version}, which needs a newer krb-operator.`);
  }
  // The parser's own message would quote the seed.
  const header = Schema.decodeEither(Header)(bytes.toString("utf8", headerStart, dumpStart));
  const dump = Redacted.make(bytes.subarray(dumpStart));
  if (Either.isLeft(header) || header.right.dumpSha256 !== sha256(dump)) {
    return refuse("The backup was cut short or altered before it was encrypted.");
  }
  const { realm, createdAt, seed } = header.right;
  return checkBackup({ realm, createdAt, seed: Redacted.make(Buffer.from(seed)), dump });
};
