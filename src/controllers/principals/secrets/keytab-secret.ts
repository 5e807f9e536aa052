import { Either } from "effect";
import { decodeKeytab } from "../../../kerberos/keytab.ts";
import type { KerberosKey } from "../../../kerberos/principal.ts";
import type { GenerationKeys, RealmKeys } from "../../../kerberos/realm-keys.ts";
import type { Secret } from "../../../kube/kind.ts";
import type { SecretCopy } from "../../../lifecycle/input.ts";
import { LEAKED_TAG, tagsIn } from "../../../lifecycle/state.ts";
import {
  contentsOf,
  type RecordedPrincipal,
  type RecordHeader,
  type SecretRecord,
  statedHeaderOf,
  unlessCopied,
  verifiedRecordOf,
} from "./record.ts";

/** A record that the realm signed for this Secret. */
export interface VerifiedRecord {
  readonly record: SecretRecord;
  readonly principalNamed: (name: string) => RecordedPrincipal | undefined;
  readonly signer: GenerationKeys;
  /** Whether the keytabs and passwords are still those that the record was written for. */
  readonly unedited: boolean;
  /** Whether its keys can be trusted: it is unedited, and the generation that signed it has not leaked. */
  readonly intact: boolean;
}

/** So few principals are quick to search and to decode again. Their maps would take 16 MiB for 10,000 Secrets. */
const FEW = 4;

const lookupIn = (principals: ReadonlyArray<RecordedPrincipal>): VerifiedRecord["principalNamed"] => {
  const byName = principals.length > FEW ? new Map(principals.map((one) => [one.name, one])) : undefined;
  return (name) => (byName ? byName.get(name) : principals.findLast((one) => one.name === name));
};

/** One version of a Secret, whose record and large keytabs are each decoded once, when they are first needed. */
export class KeytabSecret {
  // Null stands for a record that was read and is not valid.
  #stated?: RecordHeader | SecretRecord | null;
  #verified?: VerifiedRecord | null;
  #verifiedWith?: string;
  #keytabs?: Map<string, ReadonlyMap<string, ReadonlyArray<KerberosKey>>>;

  constructor(readonly secret: Secret) {}

  get name(): string {
    return this.secret.metadata.name;
  }

  /** What the record says, unverified, even if it was written for a Secret of another name. */
  get statedHeader(): RecordHeader | SecretRecord | undefined {
    if (this.#stated === undefined) this.#stated = statedHeaderOf(this.secret) ?? null;
    return this.#stated ?? undefined;
  }

  /** What the record says of this Secret, unverified. A short record comes whole. */
  get header(): RecordHeader | SecretRecord | undefined {
    return unlessCopied(this.statedHeader, this.secret);
  }

  get realmId(): string | undefined {
    return this.header?.realmId;
  }

  verify(keys: RealmKeys): VerifiedRecord | undefined {
    const { header, secret } = this;
    if (keys.masterOnly || header?.realmId !== keys.id) return undefined;
    if (this.#verifiedWith !== keys.revision) {
      this.#verifiedWith = keys.revision;
      const signed = verifiedRecordOf(keys, secret, header);
      if (!signed) return void (this.#verified = null);
      const { record, signer } = signed;
      const unedited = record.contents === contentsOf(signer, record.principals, secret.data ?? {});
      this.#verified = {
        ...signed,
        principalNamed: lookupIn(record.principals),
        unedited,
        intact: unedited && !signer.leaked,
      };
    }
    return this.#verified ?? undefined;
  }

  /** The principals that the realm's record lists. */
  namesIn(keys: RealmKeys): ReadonlyArray<string> {
    return [...new Set(this.verify(keys)?.record.principals.map(({ name }) => name))];
  }

  /** The tags of the generations that it would lose something without. */
  tags(keys: RealmKeys): ReadonlySet<string | undefined> {
    const verified = this.verify(keys);
    if (!verified?.unedited) return new Set();
    const states = verified.intact ? verified.record.principals.flatMap(({ life }) => tagsIn(life)) : [];
    return new Set([verified.signer.tag, ...states]);
  }

  /** The principal's keys as its keytab has them, in the order in which they were written. */
  keysOf({ name, keytabs: [dataKey] = [] }: RecordedPrincipal): ReadonlyArray<KerberosKey> {
    if (dataKey === undefined) return [];
    const kept = this.#keytabs?.get(dataKey);
    if (kept) return kept.get(name) ?? [];
    const byName = new Map<string, Array<KerberosKey>>();
    const entries = decodeKeytab(Buffer.from(this.secret.data?.[dataKey] ?? "", "base64"));
    for (const { name, key } of Either.getOrElse(entries, () => []))
      byName.set(name, [...(byName.get(name) ?? []), key]);
    if (byName.size > FEW) (this.#keytabs ??= new Map()).set(dataKey, byName);
    return byName.get(name) ?? [];
  }

  /** Undefined unless the realm signed the record, and nobody has edited the keytabs or passwords since. */
  copyOf(keys: RealmKeys, name: string): SecretCopy | undefined {
    const verified = this.verify(keys);
    const recorded = verified?.intact && verified.principalNamed(name);
    if (!recorded || recorded.life.generation === LEAKED_TAG) return undefined;
    const { namespace, owner } = verified.record;
    return {
      ...recorded,
      keyState: recorded.life,
      namespace,
      owner,
      secret: this.name,
      keys: () => this.keysOf(recorded),
    };
  }

  /** The `copyOf` each of its principals. */
  copies(keys: RealmKeys): ReadonlyMap<string, SecretCopy> | undefined {
    if (!this.verify(keys)?.intact) return undefined;
    const all = this.namesIn(keys).map((name) => [name, this.copyOf(keys, name)] as const);
    return new Map(all.flatMap(([name, copy]) => (copy ? [[name, copy] as const] : [])));
  }
}
