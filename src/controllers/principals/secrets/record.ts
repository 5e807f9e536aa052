import { deflateRawSync, inflateRawSync } from "node:zlib";
import { Option, Schema } from "effect";
import { RECORD_ANNOTATION } from "../../../api/names.ts";
import { type GenerationKeys, generationsInUse, type RealmKeys } from "../../../kerberos/realm-keys.ts";
import type { Secret } from "../../../kube/kind.ts";

const Text = Schema.optional(Schema.String);
const Texts = Schema.optional(Schema.Array(Schema.String));
const True = Schema.optional(Schema.Literal(true));

const Settings = Schema.optional(
  Schema.Struct({
    expiresAt: Schema.optional(Schema.Number),
    maxLifetime: Schema.optional(Schema.Number),
    maxRenewableLifetime: Schema.optional(Schema.Number),
    notForwardable: True,
    okAsDelegate: True,
  }),
);

const RecordedPrincipal = Schema.Struct({
  name: Schema.String,
  version: Schema.Number,
  type: Schema.Number,
  service: Schema.Boolean,
  /** The `KeyState`, under the name that the KDC also stores it with. */
  life: Schema.Struct({
    claimedAt: Schema.Number,
    source: Schema.Literal("random", "generated", "static", "adopted", "initial"),
    keyedAt: Schema.Number,
    generation: Text,
    nonce: Text,
    sealed: Text,
    proof: Text,
    rotatedAt: Schema.optional(Schema.Number),
    staged: Schema.optional(
      Schema.Struct({
        version: Schema.Number,
        type: Schema.Number,
        moreTypes: Schema.optional(Schema.Array(Schema.Number)),
        nonce: Schema.String,
        repeatsActive: True,
      }),
    ),
    retiring: Schema.optional(Schema.Array(Schema.Tuple(Schema.Number, Schema.Number))),
    transit: Schema.optional(
      Schema.Array(Schema.Tuple(Schema.Number, Schema.Number, Schema.String, Schema.Number)),
    ),
    handled: Texts,
    imported: True,
    leaked: Schema.optional(Schema.Number),
    leakedPassword: Text,
    disabled: True,
    pac: Schema.optional(Schema.Boolean),
    settings: Settings,
    settingsAt: Schema.optional(Schema.Number),
    displaced: Settings,
    passwordChanged: True,
  }),
  stagedSince: Schema.optional(Schema.Number),
  /** The names of the Secret's data keys that have its keytabs and its password. */
  keytabs: Texts,
  passwords: Texts,
  /** The keytabs of pods in which it comes first. */
  firstIn: Texts,
});
export type RecordedPrincipal = typeof RecordedPrincipal.Type;

/** All of a record but its principals, which can be many. */
const RecordHeader = Schema.Struct({
  realm: Schema.String,
  realmId: Schema.String,
  server: Schema.String,
  namespace: Schema.String,
  secret: Schema.String,
  owner: Schema.String,
  handled: Schema.Struct({ rotate: Text, rekey: Text }),
  /** Data keys that were there before the Secret was ours. Only release 1 wrote it. */
  kept: Texts,
  /** What the template set, so that it can be taken off again. */
  labels: Texts,
  annotations: Texts,
  /** The data key of krb5.conf, unless that is `krb5.conf`. */
  conf: Text,
  /** The data keys of the keytabs for after a switch. */
  next: Texts,
});
export type RecordHeader = typeof RecordHeader.Type;

/** The signed annotation on a keytab Secret. With it, the Secret can restore its principals to a KDC that lost them. */
const SecretRecord = Schema.Struct({
  ...RecordHeader.fields,
  principals: Schema.Array(RecordedPrincipal),
  /** A keyed hash of the keytabs and passwords. */
  contents: Schema.String,
});
export type SecretRecord = typeof SecretRecord.Type;

// The annotation has one of three forms:
//   1.MAC.JSON          the record, when that is short.
//   2.MAC.BASE64.JSON   its principals deflated, then the rest. The MAC covers all that follows it.
//   1.MAC.BASE64        the whole record deflated, as release 1 wrote a long one. The MAC covers the JSON.
const NEWEST_FORMAT = 2;
const PLAIN_LIMIT = 16 * 1024;
const VERIFIED_LIMIT = 64 * 1024 * 1024;
const UNVERIFIED_LIMIT = 4 * 1024 * 1024;
// A genuine record is never this many times as long as its Secret, which has the keys of all that it lists.
const MAX_INFLATION = 64;

export const encodeRecord = (keys: RealmKeys, record: SecretRecord): string => {
  const json = JSON.stringify(record);
  if (json.length <= PLAIN_LIMIT) return `1.${keys.mac("record", json)}.${json}`;
  const { principals, ...rest } = record;
  const body = `${deflateRawSync(JSON.stringify(principals)).toString("base64")}.${JSON.stringify(rest)}`;
  return `2.${keys.mac("record/2", body)}.${body}`;
};

const annotationOf = (secret: Secret): string => secret.metadata.annotations?.[RECORD_ANNOTATION] ?? "";

export const hasNewerRecord = (secret: Secret): boolean =>
  Number(/^(\d+)\./.exec(annotationOf(secret))?.[1]) > NEWEST_FORMAT;

interface Envelope {
  readonly form: "Plain" | "Deflated" | "DeflatedWhole";
  readonly mac: string;
  readonly body: string;
}

const envelopeOf = (secret: Secret): Envelope | undefined => {
  const text = annotationOf(secret);
  const [prefix, version, mac = ""] = /^([12])\.([-\w]{1,64})\./.exec(text) ?? [];
  if (prefix === undefined) return undefined;
  const body = text.slice(prefix.length);
  return { form: version === "2" ? "Deflated" : body.startsWith("{") ? "Plain" : "DeflatedWhole", mac, body };
};

export const formOf = (secret: Secret): Envelope["form"] | undefined => envelopeOf(secret)?.form;

/** How far a record may be inflated before it is known to be ours: in proportion to the Secret's size. */
const budgetOf = (secret: Secret): number => {
  const size = Object.values(secret.data ?? {}).reduce((sum, { length }) => sum + length, 0);
  return Math.min(UNVERIFIED_LIMIT, MAX_INFLATION * (size + annotationOf(secret).length));
};

const inflate = (base64: string, maxOutputLength: number): string | undefined =>
  Option.getOrUndefined(
    Option.liftThrowable(() =>
      inflateRawSync(Buffer.from(base64, "base64"), { maxOutputLength }).toString(),
    )(),
  );

const decoderOf = <A, I>(schema: Schema.Schema<A, I>): ((json: string | undefined) => A | undefined) => {
  const decode = Schema.decodeUnknownOption(Schema.parseJson(schema));
  return (json) => Option.getOrUndefined(decode(json));
};
const [decodeHeader, decodeRecord] = [decoderOf(RecordHeader), decoderOf(SecretRecord)];

const afterDot = (body: string): string => body.slice(body.indexOf(".") + 1);

/** The whole record as JSON. */
const textOf = ({ form, body }: Envelope, limit: number): string | undefined => {
  if (form !== "Deflated") return form === "Plain" ? body : inflate(body, limit);
  const principals = inflate(body.slice(0, body.indexOf(".")), limit);
  return principals && `{"principals":${principals},${afterDot(body).slice(1)}`;
};

/** What the Secret says of itself. Tenants can edit that, so only `verifiedRecordOf` can be trusted. */
export const statedHeaderOf = (secret: Secret): RecordHeader | SecretRecord | undefined => {
  const envelope = envelopeOf(secret);
  if (envelope?.form === "Plain") return decodeRecord(envelope.body);
  if (envelope?.form === "Deflated") return decodeHeader(afterDot(envelope.body));
  const start = envelope && textOf(envelope, budgetOf(secret))?.slice(0, PLAIN_LIMIT);
  // A copy, since a slice would keep the whole text in memory.
  return start ? decodeHeader(Buffer.from(`${start.split(',"principals":', 1)[0]}}`).toString()) : undefined;
};

export const unlessCopied = <H extends RecordHeader>(
  header: H | undefined,
  { metadata }: Secret,
): H | undefined =>
  header?.secret === metadata.name && header.namespace === metadata.namespace ? header : undefined;

/** The stated header, unless the Secret is a copy under another name. A short record comes whole. */
export const recordHeaderOf = (secret: Secret): RecordHeader | SecretRecord | undefined =>
  unlessCopied(statedHeaderOf(secret), secret);

/** The record and the generation that signed it, if the realm wrote it. No long one is parsed before its MAC is checked. */
export const verifiedRecordOf = (
  keys: RealmKeys,
  secret: Secret,
  header: RecordHeader | SecretRecord,
): { readonly record: SecretRecord; readonly signer: GenerationKeys } | undefined => {
  const envelope = envelopeOf(secret);
  if (!envelope) return undefined;
  const { form, mac, body } = envelope;
  const [purpose, signed] =
    form === "Deflated" ? ["record/2", body] : ["record", textOf(envelope, budgetOf(secret))];
  const signer = signed && generationsInUse(keys).find((one) => one.mac(purpose, signed) === mac);
  if (!signer) return undefined;
  if (form === "Plain" && "principals" in header) return { record: header, signer };
  const record = decodeRecord(form === "Deflated" ? textOf(envelope, VERIFIED_LIMIT) : signed);
  return record && { record, signer };
};

/** The whole record as stated, for a reader that lacks its realm's keys. It may be forged, and slow to read. */
export const unverifiedRecordOf = (secret: Secret, limit = UNVERIFIED_LIMIT): SecretRecord | undefined => {
  const envelope = envelopeOf(secret);
  return envelope && unlessCopied(decodeRecord(textOf(envelope, Math.min(limit, UNVERIFIED_LIMIT))), secret);
};

export const DEFAULT_CONF_KEY = "krb5.conf";

/** The data keys that hold the principals' keytabs and passwords. */
export const dataKeysOf = (principals: ReadonlyArray<RecordedPrincipal>): ReadonlySet<string> =>
  new Set(principals.flatMap(({ keytabs = [], passwords = [] }) => [...keytabs, ...passwords]));

export const contentsOf = (
  keys: GenerationKeys,
  principals: ReadonlyArray<RecordedPrincipal>,
  data: Readonly<Record<string, string>>,
): string =>
  keys.mac("contents", JSON.stringify([...dataKeysOf(principals)].sort().map((key) => [key, data[key]])));
