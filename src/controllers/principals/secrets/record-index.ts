import type { RealmKeys } from "../../../kerberos/realm-keys.ts";
import type { Secret } from "../../../kube/kind.ts";
import type { ObjectKey } from "../../../kube/object.ts";
import type { Indexes } from "../../../runtime/indexed-map.ts";
import { publishedOf } from "./published.ts";
import { formOf, type RecordHeader, recordHeaderOf, type SecretRecord } from "./record.ts";

export type SecretIndex = "owner" | "principal" | "realm" | "deflated";

/** Under this value the index `deflated` has all such Secrets, and under a namespace's name those in it. */
export const EVERYWHERE = "*";

interface KnownRealm {
  readonly keys: RealmKeys;
  readonly mayHaveGrant: (namespace: string) => boolean;
}

/**
 * Indexes keytab Secrets by their records. Anyone who can create a Secret can forge one, so a deflated
 * record is inflated only after its MAC is checked, which needs its realm's keys. The form of release 1
 * must be inflated to be checked, so that is done only in namespaces that some realm may serve.
 */
export class RecordIndex {
  /** By realm id. None is ever dropped, since an index must find the same values again to remove them. */
  readonly #realms = new Map<string, KnownRealm>();
  readonly #admitted = new WeakSet<Secret>();
  readonly #indexed = new WeakSet<Secret>();

  /** The cache must then index its `deflated` Secrets again. */
  learn(realm: KnownRealm): void {
    this.#realms.set(realm.keys.id, realm);
  }

  /** Whether the Secret's record may be read at all. Once true, it stays so for that version of it. */
  mayRead(secret: Secret): boolean {
    if (formOf(secret) !== "DeflatedWhole" || this.#admitted.has(secret)) return true;
    const isServed = [...this.#realms.values()].some((realm) =>
      realm.mayHaveGrant(secret.metadata.namespace!),
    );
    if (isServed) this.#admitted.add(secret);
    return isServed;
  }

  /** Whether a deflated record was looked at with its realm's keys, so that the index can tell no more of it. */
  isIndexed(secret: Secret): boolean {
    return this.#indexed.has(secret);
  }

  #headOf(secret: Secret): RecordHeader | SecretRecord | undefined {
    return this.mayRead(secret) ? recordHeaderOf(secret) : undefined;
  }

  /** The key of the object that a Secret's record names, which need not exist. */
  readonly ownerKeysOf = (secret: Secret): ReadonlyArray<ObjectKey> => {
    const head = this.#headOf(secret);
    return head ? [`${head.namespace}/${head.owner}`] : [];
  };

  readonly indexes: Indexes<Secret, SecretIndex> = {
    owner: this.ownerKeysOf,
    realm: (secret) => [this.#headOf(secret)?.realmId ?? []].flat(),
    deflated: (secret) =>
      formOf(secret)?.startsWith("Deflated") ? [EVERYWHERE, secret.metadata.namespace!] : [],
    principal: (secret) => {
      const head = this.#headOf(secret);
      if (!head) return [];
      const keys = this.#realms.get(head.realmId)?.keys;
      if (keys && !("principals" in head)) this.#indexed.add(secret);
      const record = "principals" in head ? head : keys && publishedOf(keys, secret)?.record;
      return record?.principals.map(({ name }) => `${head.realmId}/${name}`) ?? [];
    },
  };
}
