import { Chunk, Effect, Schedule, Stream } from "effect";
import type { Kind } from "../kube/kind.ts";
import { Kube } from "../kube/kube.ts";
import { keyOf, type ObjectKey } from "../kube/object.ts";
import { listWatchBackoff, watchFrom } from "./watcher.ts";

export type KeyEvent =
  | { readonly _tag: "Changed"; readonly key: ObjectKey }
  /** Anything in the namespace (or in all) may have changed unseen. A watch also begins with this. */
  | { readonly _tag: "Missed"; readonly namespace: string | undefined };

const inNamespace = (kind: Kind, namespace: string | undefined, labelSelector: string | undefined) =>
  Effect.gen(function* () {
    const kube = yield* Kube;
    // A list of one object is enough to get the resource version that the watch starts from.
    const page = yield* Stream.runHead(kube.pages(kind, { namespace, metadataOnly: true, limit: 1 })).pipe(
      Effect.tapError((error) => Effect.logWarning(error.message)),
      Effect.retry(listWatchBackoff),
      Effect.flatten,
      Effect.orDie,
    );
    const events = watchFrom(kind, { namespace, labelSelector, metadataOnly: true }, page.resourceVersion);
    return Stream.prepend(
      Stream.map(events, ({ object }): KeyEvent => ({ _tag: "Changed", key: keyOf(object.metadata) })),
      Chunk.of<KeyEvent>({ _tag: "Missed", namespace }),
    );
  }).pipe(Stream.unwrap, Stream.repeat(Schedule.spaced("1 second")));

/** Emits the keys of objects that change, without caching any. Its memory does not grow with their number. */
export const watchKeys = (
  kind: Kind,
  options: { readonly namespaces?: ReadonlyArray<string>; readonly labelSelector?: string } = {},
): Stream.Stream<KeyEvent, never, Kube> => {
  const watches = (options.namespaces ?? [undefined]).map((name) =>
    inNamespace(kind, name, options.labelSelector),
  );
  return Stream.mergeAll(watches, { concurrency: "unbounded" });
};
