import { Redacted } from "effect";
import { isKnown, unknownKey } from "../../kerberos/keys.ts";
import type { KerberosKey, Principal } from "../../kerberos/principal.ts";
import type { RealmKeys } from "../../kerberos/realm-keys.ts";
import { NAMESPACE_ATTRIBUTE, STATE_ATTRIBUTE } from "../../lifecycle/state.ts";
import type { Account } from "./admin-client.ts";

// A mark is `krb-operator/1 REALM-ID NAMESPACE SEALED`. The first three words are for the KDC's administrators.
// The last is a `Content`, encrypted for this one name, so a mark cannot be forged or copied to another principal.
const FORMAT = "krb-operator/1";

type StoredKey = readonly [version: number, type: number, base64: string];

/** The operator's state of a principal, and which of the content's key versions it has in that state. */
interface Stage {
  readonly state: unknown;
  readonly versions: ReadonlyArray<number>;
}

interface Content extends Stage {
  /** The KDC reveals no key, so the mark has those that the operator derived, the newest first. */
  readonly keys: ReadonlyArray<StoredKey>;
  /** Where the mark is written before the password: what holds while the KDC still has the key version `at`. */
  readonly until?: Stage & { readonly at: number };
}

/** What a mark adds to an account. */
export type Marked = Pick<Principal, "keys" | "attributes">;

const contextOf = (name: string, namespace: string | undefined): string => `mark ${name} ${namespace}`;

const stageOf = ({ attributes, keys }: Marked): Stage => ({
  state: JSON.parse(attributes[STATE_ATTRIBUTE]!),
  versions: [...new Set(keys.filter(isKnown).map(({ version }) => version))],
});

/** `before` is given if the KDC may keep its present password after this mark is written. */
export const encodeMark = (keys: RealmKeys, name: string, after: Marked, before?: Marked): string => {
  const stage = stageOf(after);
  const dropped = before?.keys.filter(({ version }) => !stage.versions.includes(version)) ?? [];
  const content: Content = {
    ...stage,
    keys: [...after.keys, ...dropped]
      .filter(isKnown)
      .toSorted((a, b) => b.version - a.version)
      .map(({ version, type, value }) => [version, type, Redacted.value(value).toString("base64")]),
    until: before && { ...stageOf(before), at: before.keys[0]!.version },
  };
  const namespace = after.attributes[NAMESPACE_ATTRIBUTE];
  const sealed = keys.seal(contextOf(name, namespace), Redacted.make(JSON.stringify(content)));
  return [FORMAT, keys.id, namespace, sealed].join(" ");
};

const AES256 = 18;

/**
 * Undefined unless this realm's keys wrote the mark for this name. If the KDC's key version is not the mark's,
 * someone else has set a password, and the active key is then one with an empty value.
 */
export const decodeMark = (
  keys: RealmKeys,
  name: string,
  { mark, version, lastChangedByOther }: Pick<Account, "mark" | "version" | "lastChangedByOther">,
): Marked | undefined => {
  const [format, id, namespace = "", sealed = ""] = mark?.split(" ") ?? [];
  const text =
    format === FORMAT && id === keys.id ? keys.unseal(contextOf(name, namespace), sealed) : undefined;
  if (!text) return undefined;
  const content = JSON.parse(Redacted.value(text)) as Content;
  const { state, versions } = content.until?.at === version ? content.until : content;
  const known = content.keys
    .filter(([stored]) => versions.includes(stored) && stored <= version)
    .map(([version, type, value]): KerberosKey => ({
      version,
      type,
      value: Redacted.make(Buffer.from(value, "base64")),
    }));
  // If a write was cut short before its password, someone else's password has the version that ours would have had.
  const isDoubtful = content.until !== undefined && content.until.at !== version && lastChangedByOther;
  const isOurs = versions[0] === version && !isDoubtful;
  const unknown = unknownKey(version, known[0]?.type ?? AES256);
  return {
    keys: isOurs ? known : [unknown, ...known.filter((key) => key.version < version)],
    attributes: { [NAMESPACE_ATTRIBUTE]: namespace, [STATE_ATTRIBUTE]: JSON.stringify(state) },
  };
};
