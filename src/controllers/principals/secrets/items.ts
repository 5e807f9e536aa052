import { Either, Redacted } from "effect";
import { isAes } from "../../../kerberos/encryption-types.ts";
import type { KerberosKey } from "../../../kerberos/principal.ts";
import { hasOwnPassword } from "../../../lifecycle/first-passwords.ts";
import type { KeySpec, Password } from "../../../lifecycle/input.ts";
import { knownPassword, matchesSpec } from "../../../lifecycle/passwords.ts";
import type { PrincipalResult } from "../../../lifecycle/result.ts";
import {
  canonical,
  LEAKED_TAG,
  type OwnedPrincipal,
  sameStaged,
  type StagedKey,
  versionOf,
  withKeyState,
} from "../../../lifecycle/state.ts";
import type { Realm } from "../../../realm/realm.ts";
import type { CheckedEntry } from "../admit.ts";
import { type DataKeys, dataKeysFor } from "./data-keys.ts";
import type { KeytabSecret } from "./keytab-secret.ts";
import type { RecordedPrincipal } from "./record.ts";

/** One principal's part of a Secret. */
export interface SecretItem {
  readonly recorded: RecordedPrincipal;
  readonly keys: ReadonlyArray<KerberosKey>;
  readonly password?: Password;
}

export interface ItemContext {
  readonly realm: Realm;
  readonly namespace: string;
  /** What the KDC has for each name. */
  readonly results: ReadonlyMap<string, PrincipalResult>;
  readonly now: number;
  /** For a Secret that has no room: a staged key is left out, unless the Secret has it already. */
  readonly stagesNothing?: boolean;
}

/** The staged key that a Secret has. Its record may also name one that it had no room for. */
export const stagedIn = (recorded: RecordedPrincipal | undefined): StagedKey | undefined =>
  recorded?.stagedSince === undefined ? undefined : recorded.life.staged;

/** The principal, if this namespace may have its present keys. */
export const publishable = (
  { results, namespace }: ItemContext,
  name: string,
): OwnedPrincipal | undefined => {
  const result = results.get(name);
  return result?._tag === "Owned" && result.publishable && result.state.namespace === namespace
    ? result
    : undefined;
};

/** A version below the KDC's tells a reader of the record that the person has chosen another password. */
const firstPasswordVersion = (owned: OwnedPrincipal, { keys }: Realm): number =>
  versionOf(owned.principal) - Number(hasOwnPassword(owned, keys));

/** The principal as the KDC has it, with its staged key. A static password cannot be derived, so it is passed in. */
const currentItem = (
  owned: OwnedPrincipal,
  dataKeys: DataKeys,
  staticPassword: Password | undefined,
  existing: KeytabSecret | undefined,
  { realm, now, stagesNothing }: ItemContext,
): SecretItem => {
  const {
    principal,
    state: { keyState },
  } = owned;
  const { name } = principal;
  const { staged } = keyState;
  const verified = existing?.verify(realm.keys);
  const before = verified?.intact ? verified.principalNamed(name) : undefined;
  const had = new Set(before?.keytabs);
  // The propagation delay starts again for a keytab that did not have the staged key.
  const hadStagedKey =
    sameStaged(stagedIn(before), staged) &&
    dataKeys.keytabs?.every((key) => had.has(key) || dataKeys.ofNewPods?.has(key));
  const getsStagedKey = hadStagedKey || !stagesNothing;
  const published = getsStagedKey ? owned : withKeyState(owned, { staged: undefined });
  const isPerson = keyState.source === "initial";
  const keys = isPerson
    ? []
    : realm.backend.keyStrategy.keytabKeys(published, realm.keys).filter((key) => isAes(key.type));
  const password = dataKeys.passwords?.length
    ? (staticPassword ?? knownPassword(realm.keys, name, keyState))
    : undefined;
  // When a person changes their own password, the Secret with the first one stays as it is.
  const unchanged = isPerson && before?.life.keyedAt === keyState.keyedAt ? before : undefined;
  return {
    recorded: {
      name,
      version: unchanged?.version ?? (isPerson ? firstPasswordVersion(owned, realm) : versionOf(principal)),
      type: unchanged?.type ?? principal.keys[0]?.type ?? 0,
      service: principal.service,
      life: canonical(keyState),
      stagedSince: staged && getsStagedKey ? (hadStagedKey ? before!.stagedSince : now) : undefined,
      keytabs: keys.length > 0 && dataKeys.keytabs?.length ? dataKeys.keytabs : undefined,
      passwords: password && dataKeys.passwords,
      firstIn: dataKeys.firstIn?.length ? dataKeys.firstIn : undefined,
    },
    keys,
    password,
  };
};

/** The principal exactly as an intact Secret has it. */
export const unchangedItem = (existing: KeytabSecret, recorded: RecordedPrincipal): SecretItem => {
  const password = existing.secret.data?.[recorded.passwords?.[0] ?? ""];
  return {
    recorded,
    keys: existing.keysOf(recorded),
    password: password === undefined ? undefined : Redacted.make(Buffer.from(password, "base64").toString()),
  };
};

/** A principal under the data keys that it already has: with the KDC's keys if they may be published, else unchanged. */
export const refreshedItem = (
  existing: KeytabSecret,
  recorded: RecordedPrincipal,
  context: ItemContext,
): SecretItem | undefined => {
  const { keys } = context.realm;
  const verified = existing.verify(keys);
  const unchanged = verified?.unedited ? unchangedItem(existing, recorded) : undefined;
  const owned = publishable(context, recorded.name);
  if (!owned && (!unchanged || verified?.intact)) return unchanged;
  // It keeps its place in the Secret. Signing it as it is would make a forgery genuine.
  if (!owned)
    return { ...unchanged!, recorded: { ...recorded, life: { ...recorded.life, generation: LEAKED_TAG } } };
  const { password } = unchanged ?? {};
  const stillWorks =
    password && matchesSpec(keys, owned, { _tag: "Static", publishesPassword: true, password });
  return currentItem(owned, recorded, stillWorks ? password : undefined, existing, context);
};

/** What one Secret is to have: its served entries, and what it had already of the `failed` principals. */
export const itemsOf = (
  entries: ReadonlyArray<CheckedEntry>,
  existing: KeytabSecret | undefined,
  failed: ReadonlySet<string>,
  context: ItemContext,
): ReadonlyArray<SecretItem> => {
  const before = existing?.verify(context.realm.keys);
  const byName = new Map<string, Array<CheckedEntry>>();
  const served = new Map<string, KeySpec>();
  for (const entry of entries) {
    const { name, outcome } = entry;
    if (!byName.has(name)) byName.set(name, []);
    byName.get(name)!.push(entry);
    if (Either.isRight(outcome) && !served.has(name)) served.set(name, outcome.right);
  }
  const present = {
    data: existing?.secret.data ?? {},
    passwordKeys: new Set(entries.map((entry) => entry.passwordKey)),
  };
  const items = [...served].flatMap(([name, keySpec]) => {
    const owned = publishable(context, name);
    const dataKeys = dataKeysFor(byName.get(name)!, { ...present, recorded: before?.principalNamed(name) });
    const password = keySpec._tag === "Static" ? keySpec.password : undefined;
    return owned ? [currentItem(owned, dataKeys, password, existing, context)] : [];
  });

  if (!existing || !before || failed.size === 0) return items;
  const keytabs = new Set(items.flatMap(({ recorded }) => recorded.keytabs ?? []));
  const passwords = new Set(items.flatMap(({ recorded }) => recorded.passwords ?? []));
  const hasItsDataKeys = (recorded: RecordedPrincipal): boolean =>
    !recorded.keytabs?.some((key) => passwords.has(key)) &&
    !recorded.passwords?.some((key) => keytabs.has(key) || passwords.has(key));
  const kept = before.record.principals
    .filter((recorded) => failed.has(recorded.name) && !served.has(recorded.name) && hasItsDataKeys(recorded))
    .flatMap((recorded) => refreshedItem(existing, recorded, context) ?? []);
  const positions = new Map(entries.map((entry, index) => [entry.name, index]));
  const positionOf = ({ recorded }: SecretItem): number => positions.get(recorded.name) ?? entries.length;
  return [...items, ...kept].sort((a, b) => positionOf(a) - positionOf(b));
};
