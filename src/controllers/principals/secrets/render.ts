import {
  ADOPT_ANNOTATION,
  MANAGED_BY_LABEL,
  MANAGER,
  NO_PRUNING,
  OWNER_LABEL,
  RECORD_ANNOTATION,
} from "../../../api/names.ts";
import { Principalss, type PrincipalsSpec, type StoredPrincipals } from "../../../api/principals.ts";
import { type Requests, requestsOf } from "../../../api/requests.ts";
import type { RealmKeys } from "../../../kerberos/realm-keys.ts";
import type { Secret } from "../../../kube/kind.ts";
import type { OwnerReference } from "../../../kube/object.ts";
import type { Realm } from "../../../realm/realm.ts";
import { ownerReference } from "../../../runtime/owners.ts";
import type { ParsedSpec } from "../spec/parse.ts";
import { handledRequestsOf } from "../spec/requests.ts";
import { base64, dataOf, nextKeytabsIn, nextKeytabsOf } from "./data.ts";
import type { SecretItem } from "./items.ts";
import type { KeytabSecret } from "./keytab-secret.ts";
import { isPrincipalsOwner, ownerLabel } from "./ownership.ts";
import {
  contentsOf,
  dataKeysOf,
  DEFAULT_CONF_KEY,
  encodeRecord,
  type RecordHeader,
  type SecretRecord,
} from "./record.ts";

type Texts = Readonly<Record<string, string>>;

/** What is the same for all Secrets of one object. */
export interface SecretSettings {
  readonly keys: RealmKeys;
  readonly server: string;
  readonly namespace: string;
  readonly owner: OwnerReference;
  readonly retain: boolean;
  readonly template: PrincipalsSpec["secretTemplate"];
  readonly handled: Requests;
}

export const settingsOf = (
  object: StoredPrincipals,
  { spec, server }: ParsedSpec,
  { keys }: Realm,
  secrets: ReadonlyArray<KeytabSecret>,
): SecretSettings => {
  const [requested, before] = [requestsOf(object), handledRequestsOf(object, () => secrets)];
  return {
    keys,
    server,
    namespace: object.metadata.namespace!,
    owner: ownerReference(Principalss, object),
    retain: spec.deletionPolicy === "Retain",
    template: spec.secretTemplate,
    handled: { rotate: requested.rotate ?? before.rotate, rekey: requested.rekey ?? before.rekey },
  };
};

const without = (texts: Texts | undefined, keys: ReadonlyArray<string> = []): Texts => {
  const dropped = new Set(keys);
  return Object.fromEntries(Object.entries(texts ?? {}).filter(([key]) => !dropped.has(key)));
};

const namesIn = (texts: Texts | undefined): ReadonlyArray<string> | undefined =>
  texts && Object.keys(texts).length > 0 ? Object.keys(texts).sort() : undefined;

const byName = (a: SecretItem, b: SecretItem): number => (a.recorded.name < b.recorded.name ? -1 : 1);

const listedKeys = (record: RecordHeader | SecretRecord): ReadonlyArray<string> => [
  ...("principals" in record ? dataKeysOf(record.principals) : []),
  ...(record.next ?? []),
];

/** Puts the items into a Secret in place of those that `record` lists, and leaves the rest of it alone. */
export const withItems = (
  secret: Secret,
  keys: RealmKeys,
  record: RecordHeader | SecretRecord,
  items: ReadonlyArray<SecretItem>,
): Secret => {
  const data = { ...without(secret.data, listedKeys(record)), ...dataOf(keys.realm, items) };
  const principals = items.toSorted(byName).map((item) => item.recorded);
  const next = nextKeytabsOf(keys.realm, items, data);
  const contents = contentsOf(keys, principals, data);
  const text = encodeRecord(keys, { ...record, next: namesIn(next), principals, contents });
  const annotations = { ...secret.metadata.annotations, [RECORD_ANNOTATION]: text };
  return { ...secret, metadata: { ...secret.metadata, annotations }, data: { ...data, ...next } };
};

/** The data key under which the operator wrote krb5.conf, if it did. */
export const confKeyOf = ({ conf = DEFAULT_CONF_KEY, kept }: RecordHeader): string | undefined =>
  conf === "" || kept?.includes(conf) ? undefined : conf;

/** The data keys that the operator wrote with this record. Of another realm's deflated record, only krb5.conf is known. */
const writtenKeys = (record: RecordHeader | SecretRecord): ReadonlyArray<string> =>
  [listedKeys(record), confKeyOf(record) ?? []].flat();

/** The whole Secret as it should be. Other people's data keys, labels, annotations and owners stay. */
export const renderSecret = (
  name: string,
  previous: KeytabSecret | undefined,
  items: ReadonlyArray<SecretItem>,
  krb5Conf: string,
  settings: SecretSettings,
): Secret => {
  const { keys, namespace, owner, template } = settings;
  const existing = previous?.secret;
  const before = previous?.verify(keys)?.record ?? previous?.header;
  const conf = template.krb5ConfKey ? { [template.krb5ConfKey]: base64(krb5Conf) } : {};
  const annotations = { ...(settings.retain ? NO_PRUNING : {}), ...template.annotations };
  const owners = (existing?.metadata.ownerReferences ?? []).filter((other) => !isPrincipalsOwner(other));
  // An object has one controller at most, and an adopted Secret may have it already.
  if (!settings.retain)
    owners.push(owners.some((other) => other.controller) ? { ...owner, controller: false } : owner);

  const withoutItems: Secret = {
    ...existing,
    type: existing?.type ?? "Opaque",
    metadata: {
      ...existing?.metadata,
      name,
      namespace,
      labels: {
        ...without(existing?.metadata.labels, before?.labels),
        app: "krb",
        ...template.labels,
        [MANAGED_BY_LABEL]: MANAGER,
        [OWNER_LABEL]: ownerLabel(owner.name),
      },
      annotations: {
        ...without(existing?.metadata.annotations, [ADOPT_ANNOTATION, ...(before?.annotations ?? [])]),
        ...annotations,
      },
      ownerReferences: owners.length > 0 ? owners : undefined,
    },
    data: {
      ...without(existing?.data, before ? writtenKeys(before) : nextKeytabsIn(existing?.data)),
      ...conf,
    },
  };
  const record = {
    realm: keys.realm,
    realmId: keys.id,
    server: settings.server,
    namespace,
    secret: name,
    owner: owner.name,
    handled: settings.handled,
    labels: namesIn(template.labels),
    annotations: namesIn(annotations),
    conf: template.krb5ConfKey === DEFAULT_CONF_KEY ? undefined : template.krb5ConfKey,
  };
  return withItems(withoutItems, keys, record, items);
};
