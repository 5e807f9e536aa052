import { type Duration, type Effect, type Scope, Stream } from "effect";
import { OWNER_LABEL } from "../api/names.ts";
import type { KubeError } from "../kube/errors.ts";
import { type Kind, Secret } from "../kube/kind.ts";
import type { Kube } from "../kube/kube.ts";
import type { KubeObject, ObjectKey } from "../kube/object.ts";
import { type Cache, makeCache } from "../runtime/cache.ts";
import { watchKeys } from "../runtime/key-watch.ts";
import type { ServerType } from "./server.ts";

export interface CacheScope {
  readonly namespaces: ReadonlyArray<string> | undefined;
  readonly resyncInterval: Duration.DurationInput;
}

/** The caches are optional, so that a missing permission shows in the servers' status instead of stopping the operator. */
export const labelledCaches =
  ({ label }: ServerType, { namespaces, resyncInterval }: CacheScope) =>
  <A extends KubeObject>(kind: Kind<A>): Effect.Effect<Cache<A>, KubeError, Kube | Scope.Scope> =>
    makeCache(kind, { namespaces, resyncInterval, labelSelector: label, optional: true });

type AnyCache = Pick<Cache<KubeObject>, "changes" | "failure">;

export const eachCache = (owned: Readonly<Record<string, AnyCache>>): ReadonlyArray<AnyCache> =>
  Object.values(owned);

/**
 * The servers that read a Secret which has changed. There can be thousands of keytab Secrets, so this watch leaves
 * them out. A resync finds their changes.
 */
export const secretReaders = (
  servers: Pick<Cache<KubeObject, "secret">, "keys" | "keysByIndex">,
  { namespaces }: CacheScope,
): Stream.Stream<ObjectKey, never, Kube> =>
  Stream.mapConcat(watchKeys(Secret, { namespaces, labelSelector: `!${OWNER_LABEL}` }), (event) =>
    event._tag === "Changed" ? servers.keysByIndex("secret", event.key) : servers.keys(),
  );
