import { createHash } from "node:crypto";
import { Redacted } from "effect";
import type { KerberosKey } from "../../kerberos/principal.ts";
import type { GenerationKeys, RealmKeys } from "../../kerberos/realm-keys.ts";
import type { SecretCopy } from "../../lifecycle/input.ts";

/** The keys of one principal that a program must have read. Older keys are not among them, since they only go away. */
export interface NeededKeys {
  /** The id of the principal. */
  readonly principal: string;
  /** The Secret's data keys that have it. */
  readonly keytabs: ReadonlyArray<string>;
  readonly active: string;
  /** When the active key replaced another. Absent for the principal's first key. */
  readonly replacedAt?: number;
  readonly staged?: { readonly id: string; readonly since: number };
  /** By the id that an older generation of the realm Secret gave a key, the one that it has now. */
  readonly renamed?: ReadonlyMap<string, string>;
}

// Ids are short, so that those of the largest Secret fit into an annotation. Workloads store them, so a change
// to how they are made needs a new format, or it would restart every workload.
const PRINCIPAL_ID_LENGTH = 8;
const KEY_ID_LENGTH = 6;

export const digest = (text: string, length: number): string =>
  createHash("sha256").update(text).digest("base64url").slice(0, length);

/** It is keyed, so it does not help to guess a password. */
const idOf = (keys: GenerationKeys, { version, type, value }: KerberosKey): string =>
  keys.mac("pod-keys", `${version}`, `${type}`, Redacted.value(value)).slice(0, KEY_ID_LENGTH);

const renamedIds = (keys: RealmKeys, all: ReadonlyArray<KerberosKey>): ReadonlyMap<string, string> =>
  new Map(all.flatMap((key) => keys.older.map((older) => [idOf(older, key), idOf(keys, key)] as const)));

/** An id that a workload has stored, as the active generation gives it. So a rotation of the realm restarts nothing. */
export const presentId = ({ renamed }: NeededKeys, stored: string): string => {
  const id = renamed?.get(stored.slice(0, KEY_ID_LENGTH));
  return id === undefined ? stored : id + stored.slice(KEY_ID_LENGTH);
};

/** Undefined for a principal that is in no keytab. A staged key keeps its id when the KDC switches to it. */
export const neededKeysOf = (keys: RealmKeys, name: string, copy: SecretCopy): NeededKeys | undefined => {
  const inKeytab = copy.keys();
  const find = ({ version, type }: Pick<KerberosKey, "version" | "type">) =>
    inKeytab.find((key) => key.version === version && key.type === type);
  const active = find(copy) ?? inKeytab.find(({ version }) => version === copy.version);
  if (!active) return undefined;
  const { keyedAt, claimedAt } = copy.keyState;
  const needed = {
    principal: digest(name, PRINCIPAL_ID_LENGTH),
    keytabs: copy.keytabs ?? [],
    active: idOf(keys, active),
    replacedAt: keyedAt > claimedAt ? keyedAt : undefined,
    renamed: keys.older.length > 0 ? renamedIds(keys, inKeytab) : undefined,
  };
  const staged = copy.keyState.staged && find(copy.keyState.staged);
  if (!staged || copy.stagedSince === undefined) return needed;
  // With one encryption type, the old key stands above the staged one. A program that read this keytab accepts
  // tickets after the switch but cannot log in, so the key gets another id until then, and pods roll once more.
  const acceptsOnly = inKeytab.some(({ type, version }) => type === staged.type && version > staged.version);
  return {
    ...needed,
    staged: { id: idOf(keys, staged) + (acceptsOnly ? "~" : ""), since: copy.stagedSince },
  };
};
