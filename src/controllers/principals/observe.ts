import { Effect } from "effect";
import type { KubeError } from "../../kube/errors.ts";
import { Secret } from "../../kube/kind.ts";
import { Kube } from "../../kube/kube.ts";
import { cachedStateOf } from "../../lifecycle/state.ts";
import type { Realm } from "../../realm/realm.ts";
import { forEachAtOnce } from "../../runtime/concurrency.ts";
import type { ClusterState } from "./cluster-state.ts";
import type { Passwords } from "./passwords.ts";
import type { KeytabSecret } from "./secrets/keytab-secret.ts";
import type { Plan } from "./spec/plan.ts";

const CONCURRENCY = 16;
// From this many on, one list of names is cheaper than a request for each.
const LIST_FROM = 50;

/**
 * The Secrets of these names that exist. The cache lacks those without the operator's label, and may lag behind
 * a restore, so the API server is asked before any key is made for a Secret that seems to be missing.
 */
export const findSecrets = (
  { secrets, records }: ClusterState,
  namespace: string,
  names: ReadonlyArray<string>,
): Effect.Effect<ReadonlyMap<string, KeytabSecret>, KubeError, Kube> =>
  Effect.gen(function* () {
    const found = new Map<string, KeytabSecret>();
    const add = (secret: Secret | undefined): unknown =>
      secret && found.set(secret.metadata.name, records.read(secret));
    for (const name of names) add(secrets.get(`${namespace}/${name}`));
    let unknown = names.filter((name) => !found.has(name));
    if (unknown.length >= LIST_FROM) {
      const listed = yield* (yield* Kube).list(Secret, { namespace, metadataOnly: true });
      const present = new Set(listed.map((secret) => secret.metadata.name));
      unknown = unknown.filter((name) => present.has(name));
    }
    const read = (name: string) => Effect.map(secrets.refresh(`${namespace}/${name}`), add);
    yield* forEachAtOnce(unknown, CONCURRENCY, read);
    return found;
  });

/** Whether a revoked principal keeps its keys depends on the namespace's UID, so that is read past the cache. */
export const refreshNamespace = (
  { namespaces }: ClusterState,
  { backend }: Realm,
  namespace: string,
  plan: Plan,
): Effect.Effect<void, KubeError> => {
  const isRevoked = (name: string): boolean => {
    const principal = backend.principals.get(name);
    return principal !== undefined && cachedStateOf(principal)?.revokedAt !== undefined;
  };
  const isNeeded = !namespaces.get(namespace) || [...plan.entries.keys()].some(isRevoked);
  return isNeeded && !namespaces.failure() ? Effect.asVoid(namespaces.refresh(namespace)) : Effect.void;
};

/** Loads the passwords of every object that shares a principal of the plan, since its key depends on all of them. */
export const loadPasswords = (
  cluster: ClusterState,
  passwords: Passwords,
  namespace: string,
  plan: Plan,
): Effect.Effect<void, KubeError> => {
  const sharers = new Set([...plan.entries.keys()].flatMap((name) => cluster.candidatesFor(namespace, name)));
  const names = new Set(
    [...sharers].flatMap((key) => cluster.objects.get(key)!.parsed?.passwordSecrets ?? []),
  );
  return forEachAtOnce([...names], CONCURRENCY, (name) => passwords.load(`${namespace}/${name}`));
};
