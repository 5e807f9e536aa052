import { Schema } from "effect";
import { admission } from "../runtime/crd.ts";
import {
  between,
  checked,
  DataKey,
  defaulted,
  DnsName,
  listOf,
  matching,
  optional,
  required,
} from "./fields.ts";
import { CronSchedule, TimeZone } from "./rotation.ts";

const SecretName = required(DnsName, "A Secret in this namespace.");

const S3 = Schema.Struct({
  endpoint: required(
    matching(
      /^https?:\/\/([-.A-Za-z0-9]+|\[[:.0-9A-Fa-f]+\])(:[0-9]{1,5})?\/?$/,
      300,
      "a URL without a path, such as https://s3.example.com or http://minio.storage.svc:9000",
    ),
    "The service's URL, without the bucket.",
  ),
  region: defaulted(
    matching(/^[-_A-Za-z0-9]+$/, 64, "a region such as eu-north-1"),
    "us-east-1",
    "The region that requests are signed for.",
  ),
  bucket: required(
    matching(/^[A-Za-z0-9][-._A-Za-z0-9]*$/, 255, "a bucket's name, such as backups"),
    "A bucket that exists.",
  ),
  prefix: optional(
    matching(
      /^([-_A-Za-z0-9][-._A-Za-z0-9]*\/)*[-._A-Za-z0-9]*$/,
      512,
      "a path of letters, digits, -, _ and . with no / at its start, such as prod/kerberos/",
    ),
    "What each object's key begins with. End it in / for a folder.",
  ),
  credentialsSecretRef: required(
    Schema.Struct({ name: SecretName }),
    "Has the keys AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. No other credentials are ever used.",
  ),
  caSecretRef: optional(
    Schema.Struct({ name: SecretName, key: defaulted(DataKey, "ca.crt", "The key in its data.") }),
    "The certificates, as PEM, that sign the service's. Without it, Node's built-in roots.",
  ),
});
export type S3 = typeof S3.Type;

// A post-quantum recipient has about 2,000 characters.
const Recipients = listOf(
  matching(/^age1[a-z0-9]+$/, 2048, "an age public key as age-keygen prints it, such as age1yourpublickey"),
  16,
).pipe(
  Schema.filter((keys) => keys.length > 0 || "must have at least one key", { jsonSchema: {} }),
  admission({ minItems: 1 }),
);

export const BackupSpec = Schema.Struct({
  schedule: required(CronSchedule, 'When to take a backup, as the five fields of cron, such as "0 3 * * *".'),
  timeZone: TimeZone,
  recipients: required(Recipients, "The age public keys to encrypt to. Each one's identity can restore."),
  keep: defaulted(between(1, 10_000), 14, "How many backups of this realm are kept."),
  s3: optional(S3, "A bucket of an S3-compatible service."),
  persistentVolumeClaim: optional(
    Schema.Struct({ name: required(DnsName, "A PersistentVolumeClaim in this namespace.") }),
    "A volume of yours, which a pod mounts for the time of each backup.",
  ),
}).pipe(
  checked(
    ({ s3, persistentVolumeClaim }) => (s3 === undefined) !== (persistentVolumeClaim === undefined),
    "has(self.s3) != has(self.persistentVolumeClaim)",
    "must have exactly one of s3 and persistentVolumeClaim",
  ),
);
export type BackupSpec = typeof BackupSpec.Type;

export const BackupStatus = Schema.Struct({
  lastSuccessTime: optional(Schema.String, "When the last backup that was stored was taken."),
  lastName: optional(Schema.String, "Its name, as restore --from takes it."),
  nextTime: optional(
    Schema.String,
    "When the next backup is due. It stays in the past until that is stored.",
  ),
  message: optional(
    Schema.String,
    "Why a backup that is due is not stored, or why old ones were not deleted.",
  ),
  settingsHash: optional(
    Schema.String,
    "Identifies the destination and the recipients. A change of either makes a backup due.",
  ),
});
export type BackupStatus = typeof BackupStatus.Type;
