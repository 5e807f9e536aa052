import { Effect } from "effect";
import type { KubeError } from "../../../kube/errors.ts";
import { Secret } from "../../../kube/kind.ts";
import { Kube } from "../../../kube/kube.ts";
import { stateOf } from "../../../lifecycle/state.ts";
import type { Desk } from "../directory.ts";
import { candidatesFor } from "../sources.ts";
import type { Plan } from "../spec/entries.ts";
import { validSpecOf } from "../spec/parse.ts";
import type { World } from "../world.ts";

const CONCURRENCY = 16;
// From this many on, one list of names is cheaper than a request for each.
const LIST_FROM = 50;

/**
 * The Secrets of these names that exist. The cache lacks foreign ones, and may lag behind a restore, so
 * the API server is asked before any key is made for a Secret that seems to be missing.
 */
export const findSecrets = (
  { secrets }: World,
  namespace: string,
  names: ReadonlyArray<string>,
): Effect.Effect<ReadonlyMap<string, Secret>, KubeError, Kube> =>
  Effect.gen(function* () {
    const found = new Map<string, Secret>();
    const note = (secret: Secret | undefined): unknown => secret && found.set(secret.metadata.name, secret);
    for (const name of names) note(secrets.get(`${namespace}/${name}`));
    let unknown = names.filter((name) => !found.has(name));
    if (unknown.length >= LIST_FROM) {
      const listed = yield* (yield* Kube).list(Secret, { namespace, metadataOnly: true });
      const present = new Set(listed.map((secret) => secret.metadata.name));
      unknown = unknown.filter((name) => present.has(name));
    }
    const read = (name: string) => Effect.map(secrets.refresh(`${namespace}/${name}`), note);
    yield* Effect.forEach(unknown, read, {
      concurrency: unknown.length > 1 ? CONCURRENCY : 1,
      discard: true,
    });
    return found;
  });

/** Whether a revoked principal keeps its keys depends on the namespace's UID, so a cache that lags will not do. */
export const refreshNamespace = (
  { world: { namespaces }, realm }: Desk,
  namespace: string,
  plan: Plan,
): Effect.Effect<void, KubeError> => {
  const isRevoked = (name: string): boolean => {
    const principal = realm.backend.principals.get(name);
    return principal !== undefined && stateOf(principal)?.disabledAt !== undefined;
  };
  const isNeeded = !namespaces.get(namespace) || [...plan.wanted.keys()].some(isRevoked);
  return isNeeded && !namespaces.failure() ? Effect.asVoid(namespaces.refresh(namespace)) : Effect.void;
};

/** Those of the sharers too, since a principal's password is settled among all of them. */
export const loadPasswords = (
  world: World,
  namespace: string,
  plan: Plan,
): Effect.Effect<void, KubeError> => {
  const sharers = new Set([...plan.wanted.keys()].flatMap((name) => candidatesFor(world, namespace, name)));
  const names = new Set(
    [...sharers].flatMap((key) => validSpecOf(world.objects.get(key)!)?.passwordSecrets ?? []),
  );
  if (names.size === 0) return Effect.void;
  return Effect.forEach(names, (name) => world.passwords.load(`${namespace}/${name}`), {
    concurrency: CONCURRENCY,
    discard: true,
  });
};
