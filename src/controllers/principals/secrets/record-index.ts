import type { RealmKeys } from "../../../kerberos/realm-keys.ts";
import type { Secret } from "../../../kube/kind.ts";
import type { ObjectKey } from "../../../kube/object.ts";
import type { Indexes } from "../../../runtime/indexed-map.ts";
import { KeytabSecret } from "./keytab-secret.ts";
import { formOf, type RecordHeader, type SecretRecord } from "./record.ts";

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
  readonly #decoded = new WeakMap<Secret, KeytabSecret>();
  readonly #readable = new WeakSet<Secret>();
  readonly #indexed = new WeakSet<Secret>();

  /** The cache must then index its `deflated` Secrets again. */
  addRealm(realm: KnownRealm): void {
    this.#realms.set(realm.keys.id, realm);
  }

  /** Returns the same object for each version of a Secret, so nothing in it is decoded twice. */
  readonly read = (secret: Secret): KeytabSecret => {
    if (!this.#decoded.has(secret)) this.#decoded.set(secret, new KeytabSecret(secret));
    return this.#decoded.get(secret)!;
  };

  /** Whether the Secret's record may be read at all. Once true, it stays so for that version of it. */
  mayRead(secret: Secret): boolean {
    if (formOf(secret) !== "DeflatedWhole" || this.#readable.has(secret)) return true;
    const isServed = [...this.#realms.values()].some((realm) =>
      realm.mayHaveGrant(secret.metadata.namespace!),
    );
    if (isServed) this.#readable.add(secret);
    return isServed;
  }

  /** Whether a deflated record was checked with its realm's keys, so that indexing it again would add nothing. */
  isIndexed(secret: Secret): boolean {
    return this.#indexed.has(secret);
  }

  #headerOf(secret: Secret): RecordHeader | SecretRecord | undefined {
    return this.mayRead(secret) ? this.read(secret).header : undefined;
  }

  /** The key of the object that a Secret's record names, which need not exist. */
  readonly ownerKeysOf = (secret: Secret): ReadonlyArray<ObjectKey> => {
    const header = this.#headerOf(secret);
    return header ? [`${header.namespace}/${header.owner}`] : [];
  };

  readonly indexes: Indexes<Secret, "owner" | "principal" | "realm" | "deflated"> = {
    owner: this.ownerKeysOf,
    realm: (secret) => [this.#headerOf(secret)?.realmId ?? []].flat(),
    deflated: (secret) =>
      formOf(secret)?.startsWith("Deflated") ? [EVERYWHERE, secret.metadata.namespace!] : [],
    principal: (secret) => {
      const header = this.#headerOf(secret);
      if (!header) return [];
      const keys = this.#realms.get(header.realmId)?.keys;
      if (keys && !("principals" in header)) this.#indexed.add(secret);
      const record = "principals" in header ? header : keys && this.read(secret).verify(keys)?.record;
      return record?.principals.map(({ name }) => `${header.realmId}/${name}`) ?? [];
    },
  };
}
