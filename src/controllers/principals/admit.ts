import { Either } from "effect";
import { typeName } from "../../kerberos/encryption-types.ts";
import { isReserved, parseName } from "../../kerberos/names.ts";
import { unreadableKey } from "../../lifecycle/decide.ts";
import { type Failure, notGranted, SERVER_NOT_READY, unsupported } from "../../lifecycle/failure.ts";
import type { CreatePermit, KeySpec } from "../../lifecycle/input.ts";
import { matchesSpec } from "../../lifecycle/passwords.ts";
import type { OwnedResult, PrincipalResult } from "../../lifecycle/result.ts";
import { hasPermittedKey, NAMESPACE_ATTRIBUTE } from "../../lifecycle/state.ts";
import type { IndexedRealm, Realm } from "../../realm/realm.ts";
import { pendingBindingOf } from "./binding.ts";
import type { CachedPrincipals, ClusterState } from "./cluster-state.ts";
import { delegationFailure, grantFailure } from "./grant-failures.ts";
import type { Passwords } from "./passwords.ts";
import { importsOf, mergeImports } from "./secrets/adoption.ts";
import type { KeytabSecret } from "./secrets/keytab-secret.ts";
import { layoutFailures } from "./secrets/layout.ts";
import { type Ownership, ownershipOf, type SecretOwner } from "./secrets/ownership.ts";
import type { SecretSettings } from "./secrets/render.ts";
import type { Plan, PlannedEntry } from "./spec/plan.ts";

/** A planned entry with the key that it asks for, or with the reason why it is not served. */
export interface CheckedEntry extends PlannedEntry {
  readonly outcome: Either.Either<KeySpec, Failure>;
}

/** One of an object's Secrets, with the entries that go into it. */
export interface TargetSecret {
  readonly name: string;
  readonly existing: KeytabSecret | undefined;
  readonly ownership: Ownership["_tag"];
  readonly entries: ReadonlyArray<CheckedEntry>;
}

export interface AdmitContext {
  readonly cluster: ClusterState;
  readonly passwords: Passwords;
  readonly handle: IndexedRealm;
  readonly namespace: string;
  readonly object: CachedPrincipals;
  readonly owner: SecretOwner;
  readonly settings: SecretSettings;
}

export const failureOf = ({ outcome }: CheckedEntry): Failure | undefined =>
  Either.isLeft(outcome) ? outcome.left : undefined;

/** An entry keeps its first failure. */
export const withFailure = (entry: CheckedEntry, failure: Failure | undefined): CheckedEntry =>
  failure && Either.isRight(entry.outcome) ? { ...entry, outcome: Either.left(failure) } : entry;

/** The target with the failures that `check` finds in the entries that have none yet. */
export const withFailures = (
  target: TargetSecret,
  check: (entry: CheckedEntry, keySpec: KeySpec) => Failure | undefined,
): TargetSecret => ({
  ...target,
  entries: target.entries.map((entry) =>
    Either.isRight(entry.outcome) ? withFailure(entry, check(entry, entry.outcome.right)) : entry,
  ),
});

/** Checks one Secret's entries in order: the grant, the Secret's owner, the password, and room in the Secret. */
const checkTarget = (
  name: string,
  planned: ReadonlyArray<PlannedEntry>,
  existing: KeytabSecret | undefined,
  context: AdmitContext,
): TargetSecret => {
  const { cluster, passwords, namespace } = context;
  const { key, keys, krb5Conf, types, keysOfAllTypes } = context.handle.realm;
  if (existing && !cluster.records.mayRead(existing.secret)) {
    const outcome = Either.left(notGranted(key, namespace));
    return { name, existing, ownership: "Refused", entries: planned.map((entry) => ({ ...entry, outcome })) };
  }
  const ownership = ownershipOf(name, existing, context.owner);
  const entries = planned.map((entry): CheckedEntry => {
    const failure =
      grantFailure(context, entry.name) ??
      delegationFailure(context, entry) ??
      (ownership._tag === "Refused" ? ownership : undefined);
    return { ...entry, outcome: failure ? Either.left(failure) : passwords.keySpecOf(namespace, entry) };
  });
  const failures = layoutFailures(
    entries.filter((entry) => !failureOf(entry)),
    {
      realm: keys.realm,
      hasOneType: types.length === 1,
      keysPerVersion: keysOfAllTypes ? types.length : 1,
      confKey: context.settings.template.krb5ConfKey,
      confBytes: krb5Conf.length,
      verified: existing?.verify(keys),
    },
  );
  return withFailures({ name, existing, ownership: ownership._tag, entries }, (entry) => failures.get(entry));
};

/** A `Map`, since an object with each Secret's name as a key would make V8 keep a new class for every Secret. */
const bySecret = (plan: Plan): ReadonlyMap<string, ReadonlyArray<PlannedEntry>> => {
  const groups = new Map<string, Array<PlannedEntry>>();
  for (const entries of plan.entries.values()) {
    for (const entry of entries) {
      if (!groups.has(entry.secret)) groups.set(entry.secret, []);
      groups.get(entry.secret)!.push(entry);
    }
  }
  return groups;
};

/** Decides which entries may go to the KDC. No principal is made for an entry that could not be published. */
export const admit = (
  plan: Plan,
  existing: ReadonlyMap<string, KeytabSecret>,
  context: AdmitContext,
): {
  readonly targets: ReadonlyArray<TargetSecret>;
  readonly createPermits: ReadonlyMap<string, CreatePermit>;
} => {
  const { keys, types, reserves, backend } = context.handle.realm;
  const permit = { namespace: context.namespace, object: context.owner.object };
  const createPermits = new Map<string, CreatePermit>();
  // Its Secrets have turned out to be another server's, which the default server must not replace.
  if (pendingBindingOf(context.cluster, context.object)) return { targets: [], createPermits };
  const mayClaim = (name: string): boolean =>
    Either.isRight(parseName(name, keys.realm)) &&
    !name.includes("@") &&
    !isReserved(name) &&
    !reserves(name);

  /** Adds the keys of a Secret that is being adopted to the permits, those that no entry lists included. */
  const adopt = (target: TargetSecret): TargetSecret => {
    if (target.entries.every((entry) => failureOf(entry)?.reason === "NotGranted")) return target;
    const imports = importsOf(target.existing!, target.entries, keys.realm, types);
    if (Either.isLeft(imports)) return withFailures(target, () => imports.left);
    if (!backend.keyStrategy.setsKeys && imports.right.size > 0) {
      const message = `Secret ${target.name} has keys, and this kind of KDC cannot be given any. Choose another Secret, or delete this one.`;
      return withFailures(target, () => unsupported(message));
    }
    const failed = new Set(target.entries.filter(failureOf).map(({ name }) => name));
    for (const [name, imported] of imports.right) {
      if (!mayClaim(name) || failed.has(name) || imported.keys.length === 0) continue;
      const other = createPermits.get(name)?.imported;
      createPermits.set(name, {
        ...permit,
        imported: other ? mergeImports(other, imported, types) : imported,
      });
    }
    return target;
  };

  const targets = [...bySecret(plan)]
    .map(([name, planned]) => checkTarget(name, planned, existing.get(name), context))
    .map((target) => (target.ownership === "Adoptable" ? adopt(target) : target));
  for (const entry of targets.flatMap((target) => target.entries)) {
    if (!failureOf(entry) && !createPermits.has(entry.name)) createPermits.set(entry.name, permit);
  }
  // The object's Secrets that no entry names any more are targets without entries, and so are deleted.
  const named = new Set(targets.map(({ name }) => name));
  for (const secret of context.cluster.secretsOf(`${permit.namespace}/${permit.object}`)) {
    if (named.has(secret.name) || ownershipOf(secret.name, secret, context.owner)._tag !== "Owned") continue;
    targets.push({ name: secret.name, existing: secret, ownership: "Owned", entries: [] });
  }
  return { targets, createPermits };
};

export const TYPE_NOT_PERMITTED = "EncryptionTypeNotPermitted";

const typeFailure = ({ permitted }: Realm, { principal }: OwnedResult): Failure | undefined => {
  if (hasPermittedKey(principal, permitted)) return undefined;
  const message = `its key is of the type ${typeName(principal.keys[0]!.type)}, which the server's spec.clientConfig does not permit, so its Secret keeps the krb5.conf that it has. Rotate, rekey or change its password, or have that type permitted.`;
  return { reason: TYPE_NOT_PERMITTED, message };
};

/** Why an entry that was admitted cannot be published after all, given the KDC's result for its name. */
export const resultFailure = (
  context: AdmitContext,
  name: string,
  keySpec: KeySpec,
  result: PrincipalResult | undefined,
): Failure | undefined => {
  const { namespace, handle } = context;
  if (result?._tag === "Refused") return result.failure;
  if (result?._tag === "Absent") return grantFailure(context, name) ?? SERVER_NOT_READY;
  if (result?._tag !== "Owned" || result.state.namespace !== namespace) {
    const message = handle.realm.backend.keyStrategy.setsKeys
      ? `the principal belongs to another namespace, or was made by hand. Choose another name, or have an administrator run: setstr ${name} ${NAMESPACE_ATTRIBUTE} ${namespace}`
      : `the KDC has this name${handle.realm.server.ignoresCase ? " in some spelling" : ""}, for another namespace, another cluster or someone else. Choose another name, or have the KDC's administrators remove it.`;
    return { reason: "PrincipalTaken", message };
  }
  if (result.principal.unreadable) return unreadableKey(name);
  // The server changed after the entry was admitted, and another pass is already queued.
  if (!result.publishable) return grantFailure(context, name) ?? SERVER_NOT_READY;
  if (matchesSpec(handle.realm.keys, result, keySpec)) return typeFailure(handle.realm, result);
  if (result.postponed) return result.postponed;
  const message =
    result.state.keyState.source === "random" && keySpec._tag === "Random"
      ? "its key, which another entry shares, has no password to publish. Request a rekey, or publish the password in every entry."
      : "another entry shares it with a different password, and the one that the KDC has wins. Give all of them the same.";
  return { reason: "PasswordConflict", message };
};
