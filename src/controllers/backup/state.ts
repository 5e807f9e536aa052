import { Context, Effect, Layer } from "effect";
import { KrbServers, type StoredKrbServer } from "../../api/krb-server.ts";
import { findRealmId } from "../../backup/deployed.ts";
import type { KubeError } from "../../kube/errors.ts";
import type { Kube } from "../../kube/kube.ts";
import { keyOf, type ObjectKey } from "../../kube/object.ts";
import { makeCache } from "../../runtime/cache.ts";
import type { CacheScope } from "../../servers/caches.ts";

const FIRST_RETRY_MS = 2000;
const MAX_RETRY_MS = 300_000;

/** Any change of a server's status starts a pass, so the queue's own backoff would not spare a failing destination. */
const makeRetries = () => {
  const failures = new Map<
    ObjectKey,
    { readonly spec: string; readonly count: number; readonly retryAt: number }
  >();
  const specOf = ({ metadata }: StoredKrbServer): string => `${metadata.uid} ${metadata.generation}`;
  const find = (server: StoredKrbServer) => {
    const found = failures.get(keyOf(server.metadata));
    return found?.spec === specOf(server) ? found : undefined;
  };
  return {
    /** A changed spec is tried at once. */
    retryAt: (server: StoredKrbServer): number => find(server)?.retryAt ?? 0,
    /** Gives the time of the next attempt. */
    failed: (server: StoredKrbServer, now: number): number => {
      const count = find(server)?.count ?? 0;
      const retryAt = now + Math.min(FIRST_RETRY_MS * 2 ** count, MAX_RETRY_MS);
      failures.set(keyOf(server.metadata), { spec: specOf(server), count: count + 1, retryAt });
      return retryAt;
    },
    forget: (key: ObjectKey): void => void failures.delete(key),
  };
};

const make = Effect.fnUntraced(function* ({ namespaces, resyncInterval }: CacheScope) {
  const servers = yield* makeCache(KrbServers, { namespaces, resyncInterval });
  const realmIds = new WeakMap<StoredKrbServer, string>();
  /** Asks once for each version of the server, since a restore that changes the identity also changes the status. */
  const realmIdOf = Effect.fnUntraced(function* (server: StoredKrbServer) {
    const realmId = realmIds.get(server) ?? (yield* findRealmId(server.metadata));
    if (realmId) realmIds.set(server, realmId);
    return realmId;
  });
  return { servers, realmIdOf, retries: makeRetries() };
});

/** What the controller keeps in memory. All that a restart must not lose is in the status or at the destination. */
export class BackupState extends Context.Tag("BackupState")<
  BackupState,
  Effect.Effect.Success<ReturnType<typeof make>>
>() {
  static readonly layer = (scope: CacheScope): Layer.Layer<BackupState, KubeError, Kube> =>
    Layer.scoped(BackupState, make(scope));
}
