import { Effect } from "effect";
import { FINALIZER } from "../../api/names.ts";
import { Principalss } from "../../api/principals.ts";
import { serverTitle } from "../../api/servers.ts";
import type { ObjectKey } from "../../kube/object.ts";
import { Claims } from "../../realm/claims.ts";
import { RealmRegistry } from "../../realm/registry.ts";
import { type PassError, Retry, Wait } from "../../runtime/errors.ts";
import { isKindTerminating, removeFinalizer } from "../../runtime/finalizer.ts";
import { type CachedPrincipals, ClusterState } from "./cluster-state.ts";
import { type Pass, type PassServices, secretOwnerOf, serverStatus } from "./pass.ts";
import { Planner } from "./planner.ts";
import { Requeue } from "./requeue.ts";
import { isOfLostRealm } from "./secrets/ownership.ts";
import { SecretWriter } from "./secrets/secret-writer.ts";
import { retains } from "./spec/parse.ts";
import { convergeOwned } from "./unserved.ts";

/** The pass over an object that is being deleted: revokes or retains its principals, then its Secrets. */
export const finalize = (
  pass: Pass,
  object: CachedPrincipals,
): Effect.Effect<void, PassError, PassServices> =>
  Effect.gen(function* () {
    const [cluster, registry, claims] = yield* Effect.all([ClusterState, RealmRegistry, Claims]);
    const [planner, secretWriter] = yield* Effect.all([Planner, SecretWriter]);
    const { key } = pass;
    const { metadata, parsed } = object;
    // Deleting the CRD deletes every object, which must not cost anyone their keys.
    const retain = retains(object) || (yield* isKindTerminating(Principalss));
    if (cluster.objects.get(key) !== object) return;
    cluster.finalizing.set(object, { retain });
    if (retain) yield* secretWriter.orphan(key);

    // This comes before any wait, so that a server which is down delays no revocation in another.
    const converged = yield* convergeOwned(pass, (handle) =>
      parsed && handle === registry.handleOf(parsed.server)
        ? planner.plan(handle, metadata, parsed).entries.keys()
        : [],
    );

    const servers = [parsed?.server, ...cluster.secretsOf(key).map(({ header }) => header?.server)];
    for (const server of new Set(servers.filter((name) => name !== undefined))) {
      const status = serverStatus(cluster, registry, server);
      const wasReached =
        status._tag === "Available" && converged.some(([handle]) => handle === status.handle);
      if (wasReached || status._tag === "Deleted") continue;
      const message = `Deletion waits for ${serverTitle(server)}, which is not ready or is suspended. It goes on once that is ready or deleted.`;
      yield* new Wait({ reason: "ServerNotReady", message });
    }

    const sharers: Array<ObjectKey> = [];
    for (const [{ realm }, { results }] of converged) {
      for (const [name, result] of results) {
        if (result._tag === "Refused" && result.exists && !retain) {
          const { reason, message } = result.failure;
          yield* new Retry({ reason, message: `Deletion waits for the principal ${name}: ${message}` });
        }
        sharers.push(...claims.objectsUsing(realm, metadata.namespace, name));
      }
    }
    if (cluster.objects.get(key) !== object) return;

    const handle = parsed && registry.handleOf(parsed.server);
    const owner = handle && secretOwnerOf(cluster, registry, object, handle.realm);
    if (!retain)
      yield* secretWriter.remove(
        cluster.secretsOf(key).filter((secret) => !owner || !isOfLostRealm(secret, owner)),
      );
    yield* removeFinalizer(cluster.objects, object, FINALIZER);
    (yield* Requeue).later.add(sharers.filter((other) => other !== key));
  });
