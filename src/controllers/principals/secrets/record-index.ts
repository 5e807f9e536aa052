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
  /** The revision of the realm's keys with which each deflated record was last checked. */
  readonly #checkedWith = new WeakMap<Secret, string>();
  /** A generation that verified a record may be dropped, and the index must still find the same values to remove. */
  readonly #names = new WeakMap<Secret, ReadonlyArray<string>>();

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
    if (this.#names.has(secret)) return true;
    const revision = this.#checkedWith.get(secret);
    return revision !== undefined && revision === this.#realms.get(this.read(secret).realmId!)?.keys.revision;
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
      const valuesOf = ({ principals }: SecretRecord) =>
        principals.map(({ name }) => `${header.realmId}/${name}`);
      if ("principals" in header) return valuesOf(header);
      const keys = this.#realms.get(header.realmId)?.keys;
      if (keys && !this.#names.has(secret)) {
        this.#checkedWith.set(secret, keys.revision);
        const record = this.read(secret).verify(keys)?.record;
        if (record) this.#names.set(secret, valuesOf(record));
      }
      return this.#names.get(secret) ?? [];
    },
  };
}
