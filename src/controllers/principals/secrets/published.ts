import { Either } from "effect";
import { decodeKeytab, type KeytabEntry } from "../../../kerberos/keytab.ts";
import type { KerberosKey } from "../../../kerberos/principal.ts";
import type { RealmKeys } from "../../../kerberos/realm-keys.ts";
import type { Secret } from "../../../kube/kind.ts";
import type { Holding } from "../../../lifecycle/input.ts";
import {
  contentsOf,
  type RecordedPrincipal,
  recordHeaderOf,
  type SecretRecord,
  verifiedRecordOf,
} from "./record.ts";

/** A Secret whose record this realm wrote. */
export interface Published {
  readonly record: SecretRecord;
  readonly principals: ReadonlyMap<string, RecordedPrincipal>;
  /** Whether the keytabs and passwords are still those that the record was written for. */
  readonly intact: boolean;
}

const verify = (keys: RealmKeys, secret: Secret): Published | undefined => {
  const record = verifiedRecordOf(keys, secret);
  if (!record) return undefined;
  return {
    record,
    principals: new Map(record.principals.map((principal) => [principal.name, principal])),
    intact: record.contents === contentsOf(keys, record.principals, secret.data ?? {}),
  };
};

const verified = new WeakMap<Secret, Published | undefined>();

export const publishedOf = (keys: RealmKeys, secret: Secret): Published | undefined => {
  if (keys.masterOnly || recordHeaderOf(secret)?.realmId !== keys.id) return undefined;
  if (!verified.has(secret)) verified.set(secret, verify(keys, secret));
  return verified.get(secret);
};

const byName = (entries: ReadonlyArray<KeytabEntry>): ReadonlyMap<string, ReadonlyArray<KerberosKey>> => {
  const keys = new Map<string, Array<KerberosKey>>();
  for (const { name, key } of entries) keys.set(name, [...(keys.get(name) ?? []), key]);
  return keys;
};

// A refill asks for each principal of a shared keytab in turn.
const keytabs = new WeakMap<Secret, Map<string, ReadonlyMap<string, ReadonlyArray<KerberosKey>>>>();

/** The principal's keys as the Secret has them, in the order in which they were written. */
export const publishedKeys = (
  secret: Secret,
  { name, keytabs: [dataKey] = [] }: RecordedPrincipal,
): ReadonlyArray<KerberosKey> => {
  if (dataKey === undefined) return [];
  if (!keytabs.has(secret)) keytabs.set(secret, new Map());
  const decoded = keytabs.get(secret)!;
  if (!decoded.has(dataKey)) {
    const entries = decodeKeytab(Buffer.from(secret.data?.[dataKey] ?? "", "base64"));
    decoded.set(dataKey, byName(Either.getOrElse(entries, () => [])));
  }
  return decoded.get(dataKey)!.get(name) ?? [];
};

export const holdingOf = (keys: RealmKeys, secret: Secret, name: string): Holding | undefined => {
  const published = publishedOf(keys, secret);
  const recorded = published?.intact ? published.principals.get(name) : undefined;
  if (!published || !recorded) return undefined;
  const { namespace, owner } = published.record;
  return {
    ...recorded,
    namespace,
    owner,
    secret: secret.metadata.name,
    keys: () => publishedKeys(secret, recorded),
  };
};
