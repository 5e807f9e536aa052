import { Effect } from "effect";
import type { KubeError } from "../kube/errors.ts";
import type { Kind } from "../kube/kind.ts";
import { keyOf, type KubeObject, type ObjectKey, type OwnerReference } from "../kube/object.ts";
import type { Cache } from "./cache.ts";
import { Stall } from "./errors.ts";

/** It does not block the owner's deletion, which would need permission on the owner's finalizers. */
export const ownerReference = (
  kind: Kind,
  owner: KubeObject,
  { controller }: { readonly controller: boolean } = { controller: true },
): OwnerReference => ({
  apiVersion: kind.apiVersion,
  kind: kind.kind,
  name: owner.metadata.name,
  uid: owner.metadata.uid ?? "",
  ...(controller && { controller }),
});

export const isOwnedBy = (object: KubeObject, owner: KubeObject): boolean =>
  object.metadata.ownerReferences?.some(({ uid }) => uid === owner.metadata.uid) ?? false;

/** The keys of an object's owners of one kind, for `keysFrom` or for an index. */
export const ownerKeys =
  (kind: Kind) =>
  ({ metadata }: KubeObject): ReadonlyArray<ObjectKey> =>
    (metadata.ownerReferences ?? [])
      .filter((owner) => owner.kind === kind.kind && owner.apiVersion === kind.apiVersion)
      .map(({ name }) => keyOf({ name, namespace: kind.namespaced ? metadata.namespace : undefined }));

export const nameTaken = (kind: Kind, { metadata }: KubeObject): Stall =>
  new Stall({
    reason: "NameTaken",
    message: `${kind.kind} ${metadata.name} exists and belongs to something else. Remove it, or choose another name.`,
  });

/** The owner's object of that name, if there is one. Stalls when the name is taken, even by an uncached object. */
export const findOwned = <A extends KubeObject>(
  cache: Pick<Cache<A>, "kind" | "get" | "refresh">,
  key: ObjectKey,
  owner: KubeObject,
): Effect.Effect<A | undefined, Stall | KubeError> =>
  Effect.gen(function* () {
    const object = cache.get(key) ?? (yield* cache.refresh(key));
    return object && !isOwnedBy(object, owner) ? yield* nameTaken(cache.kind, object) : object;
  });
