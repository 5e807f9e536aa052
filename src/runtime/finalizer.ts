import { Effect } from "effect";
import type { KubeError } from "../kube/errors.ts";
import { CustomResourceDefinition, type Kind } from "../kube/kind.ts";
import { type Call, Kube, unlessAbsent } from "../kube/kube.ts";
import { keyOf, type KubeObject } from "../kube/object.ts";
import type { Cache } from "./cache.ts";

type FinalizerCache<A extends KubeObject> = Pick<Cache<A>, "get" | "patch">;

export const hasFinalizer = (object: KubeObject, name: string): boolean =>
  object.metadata.finalizers?.includes(name) ?? false;

/** A merge patch replaces the whole list, so the version that the list was read from is a precondition. */
const setFinalizers = <A extends KubeObject>(
  cache: FinalizerCache<A>,
  { metadata }: A,
  finalizers: Array<string>,
) => cache.patch(metadata, { metadata: { resourceVersion: metadata.resourceVersion, finalizers } });

/** Gives the object with the finalizer. Fails with 409 if it has changed since it was read. */
export const addFinalizer = <A extends KubeObject>(
  cache: FinalizerCache<A>,
  object: A,
  name: string,
): Call<A> =>
  hasFinalizer(object, name)
    ? Effect.succeed(object)
    : setFinalizers(cache, object, [...(object.metadata.finalizers ?? []), name]);

/** Call it only after the cleanup has succeeded. An object that is gone, or was recreated, is left alone. */
export const removeFinalizer = <A extends KubeObject>(
  cache: FinalizerCache<A>,
  object: KubeObject,
  name: string,
): Call<void> =>
  Effect.suspend(() => {
    const latest = cache.get(keyOf(object.metadata));
    if (!latest || latest.metadata.uid !== object.metadata.uid || !hasFinalizer(latest, name))
      return Effect.void;
    const others = latest.metadata.finalizers?.filter((other) => other !== name) ?? [];
    return Effect.asVoid(unlessAbsent(setFinalizers(cache, latest, others)));
  });

/** Whether objects of a custom kind are being deleted along with their CRD. Discovery is used if CRDs are forbidden. */
export const isKindTerminating = (kind: Kind): Effect.Effect<boolean, KubeError, Kube> =>
  Effect.flatMap(Kube, (kube) =>
    kube.get(CustomResourceDefinition, { name: `${kind.plural}.${kind.apiVersion.split("/")[0]}` }).pipe(
      Effect.map((crd) => !crd || crd.metadata.deletionTimestamp !== undefined),
      Effect.catchIf(
        (error) => error.status === 403,
        () =>
          Effect.map(kube.discover(kind.apiVersion), (kinds) =>
            kinds.every(({ plural, verbs }) => plural !== kind.plural || !verbs.includes("create")),
          ),
      ),
    ),
  );
