import { Either, Option, Schema } from "effect";
import { timeOf } from "../../kerberos/mit-settings.ts";
import { MUST_CHANGE_PASSWORD } from "../../kerberos/password-state.ts";
import { PLACEHOLDER_POLICY } from "../../kerberos/policies.ts";
import { NO_TICKETS, WRITER } from "../../kerberos/principal-codec.ts";
import { shortName, visibleText } from "./names.ts";

const StoredState = Schema.Struct({
  v: Schema.Literal(1),
  namespace: Schema.String,
  source: Schema.Literal("random", "generated", "static", "adopted", "initial"),
  keyedAt: Schema.Number,
  stagedVersion: Schema.NullOr(Schema.Number),
  retiring: Schema.NullOr(Schema.Array(Schema.Tuple(Schema.Number, Schema.Number))),
  holder: Schema.NullOr(Schema.String),
  revokedAt: Schema.NullOr(Schema.Number),
  denied: Schema.NullOr(Schema.Boolean),
});
export type StoredState = typeof StoredState.Type;

export interface Lockout {
  readonly maxFailures: number;
  /** 0 lasts until an administrator unlocks. */
  readonly duration: number;
}

/** A principal as templates/list.awk prints it. Times are in milliseconds since 1970, and absent if not set. */
export interface KdcEntry {
  readonly name: string;
  readonly allowsTickets: boolean;
  readonly mustChangePassword: boolean;
  readonly expiresAt?: number;
  readonly passwordExpiresAt?: number;
  readonly failures: number;
  readonly lastFailureAt?: number;
  readonly unlockedAt?: number;
  readonly lockout?: Lockout;
  /** Absent if it has no key. */
  readonly key?: { readonly version: number; readonly type: number };
  readonly keyWrittenAt?: number;
  readonly isLastWrittenByOperator: boolean;
  readonly namespace?: string;
  /** The mark of a principal that the server made for itself. */
  readonly system?: string;
  /** Absent if it is garbled, of a later release, or from before a hand-over. */
  readonly state?: StoredState;
}

const FIELDS = 15;
const STATE_FIELDS = Object.keys(StoredState.fields);

const latin1Of = (hex = ""): string => Buffer.from(hex, "hex").toString("latin1");

const storedTimeOf = (hex = ""): number | undefined =>
  hex.length === 8 ? timeOf(Buffer.from(hex, "hex").readUInt32LE()) : undefined;

const decodeState = Schema.decodeUnknownOption(Schema.parseJson(StoredState));

const stateOf = (fields: ReadonlyArray<string>): StoredState | undefined => {
  const members = fields.map(latin1Of).map((json, at) => {
    const name = STATE_FIELDS[at];
    return `"${name}":${json && name === "retiring" ? `[[${json}]]` : json || "null"}`;
  });
  return fields.length > 0 ? Option.getOrUndefined(decodeState(`{${members.join()}}`)) : undefined;
};

const entryOf = (fields: ReadonlyArray<string>, realm: string, lockout: Lockout | undefined): KdcEntry => {
  const [, name, flags, expires, passwordExpires, lastFailure, failures, version, type] = fields;
  const [keyChange, unlock, writer, , namespaceHex, system, ...stateFields] = fields.slice(9);
  const [namespace, state] = [visibleText(latin1Of(namespaceHex)) || undefined, stateOf(stateFields)];
  return {
    name: shortName(visibleText(name!), realm),
    allowsTickets: !(Number(flags) & NO_TICKETS),
    mustChangePassword: Boolean(Number(flags) & MUST_CHANGE_PASSWORD),
    expiresAt: timeOf(Number(expires)),
    passwordExpiresAt: timeOf(Number(passwordExpires)),
    failures: Number(failures),
    lastFailureAt: timeOf(Number(lastFailure)),
    unlockedAt: storedTimeOf(unlock),
    lockout,
    key: version ? { version: Number(version), type: Number(type) } : undefined,
    keyWrittenAt: storedTimeOf(keyChange),
    isLastWrittenByOperator: latin1Of(writer) === WRITER,
    namespace,
    system: latin1Of(system) || undefined,
    state: state?.namespace === namespace ? state : undefined,
  };
};

/** Reads the output of templates/list.awk, as latin1. An entry that only reserves a name is left out. */
export const parseEntries = (text: string, realm: string): Either.Either<ReadonlyArray<KdcEntry>, string> => {
  const rows = text.split("\n").flatMap((line) => (line ? [line.split("\t")] : []));
  const lockouts = new Map(
    rows
      .filter(([kind]) => kind === "policy")
      .map(([, name, max, seconds]) => [
        name,
        { maxFailures: Number(max), duration: Number(seconds) * 1000 },
      ]),
  );
  const entries: Array<KdcEntry> = [];
  for (const fields of rows.filter(([kind]) => kind !== "policy")) {
    if (fields[0] !== "princ" || ![FIELDS, FIELDS + STATE_FIELDS.length].includes(fields.length))
      return Either.left("it has a line that is neither a principal nor a policy");
    const policy = latin1Of(fields[12]);
    const entry = entryOf(fields, realm, lockouts.get(policy));
    if (entry.key || policy !== PLACEHOLDER_POLICY) entries.push(entry);
  }
  // Every realm has at least its master key.
  return entries.length > 0 ? Either.right(entries) : Either.left("it has no principal");
};
