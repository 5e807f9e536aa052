import { isDeepStrictEqual } from "node:util";
import { Effect, type Scope } from "effect";
import type { ExternalKdc } from "../../../api/external-kdc.ts";
import { NO_PRUNING } from "../../../api/names.ts";
import type { NameList } from "../../../backends/external/listing.ts";
import { KubeError } from "../../../kube/errors.ts";
import type { ConfigMap } from "../../../kube/kind.ts";
import { keyOf } from "../../../kube/object.ts";
import type { Cache } from "../../../runtime/cache.ts";
import { Stall } from "../../../runtime/errors.ts";
import { belongsTo } from "../../../servers/objects/drift.ts";
import { trackedMetadata } from "../../../servers/objects/inherited-metadata.ts";
import { nameTaken } from "../../../servers/objects/owned-objects.ts";
import { EXTERNAL_KDC, labelsFor } from "../../../servers/server.ts";
import { namesOf } from "../names.ts";
import { decodeList, encodeList, type ListContent, realmIdOfList } from "./list-format.ts";

export interface StoredNameList extends NameList {
  /** Writes the list again if it was deleted, or has lost names or labels. */
  readonly repair: Effect.Effect<void, KubeError | Stall>;
}

const contentOf = ({ data, binaryData }: ConfigMap): ListContent => ({ data, binaryData });

/**
 * Reads the ConfigMap NAME-principals, and creates it if there is none. It has no owner, so that it outlives its
 * ExternalKdc as the realm Secret does. One that cannot be read is never written.
 */
export const openNameList = (
  configMaps: Cache<ConfigMap>,
  server: () => ExternalKdc,
  realmId: string,
): Effect.Effect<StoredNameList, KubeError | Stall, Scope.Scope> =>
  Effect.gen(function* () {
    const { name: serverName, namespace } = server().metadata;
    const ref = { namespace, name: namesOf(serverName).list };
    const labels = labelsFor(EXTERNAL_KDC, serverName);
    const exclusively = (yield* Effect.makeSemaphore(1)).withPermits(1);
    let saved: ReadonlyArray<string> = [];
    let written: ListContent | undefined;
    /** Names that someone else has listed, such as a former leader. They stay, for the next start to read. */
    const added = new Set<string>();
    let isClosed = false;

    /** Also says whether the ConfigMap has every name that was saved. */
    const read = Effect.gen(function* () {
      const live = configMaps.get(keyOf(ref)) ?? (yield* configMaps.refresh(keyOf(ref)));
      if (!live) return { live, isComplete: false };
      // A list that has lost its labels is known by its realm id.
      if (!belongsTo(EXTERNAL_KDC, serverName, live) && realmIdOfList(live) !== realmId)
        return yield* nameTaken(EXTERNAL_KDC, configMaps.kind, live);
      const isLabelled = belongsTo(EXTERNAL_KDC, serverName, live);
      if (isDeepStrictEqual(contentOf(live), written)) return { live, isComplete: isLabelled };
      const found = new Set(yield* decodeList(realmId, live));
      const hasAll = [...saved, ...added].every((name) => found.has(name));
      for (const name of saved) found.delete(name);
      for (const name of found) added.add(name);
      if (hasAll) written = contentOf(live);
      return { live, isComplete: hasAll && isLabelled };
    });

    const write = Effect.fnUntraced(function* (live: ConfigMap | undefined, names: ReadonlyArray<string>) {
      const content = encodeList(realmId, [...new Set([...names, ...added])]);
      const metadata = live
        ? { ...live.metadata, labels: { ...live.metadata.labels, ...labels } }
        : { ...ref, ...trackedMetadata(server(), { labels, annotations: NO_PRUNING }) };
      written = contentOf(yield* (live ? configMaps.replace : configMaps.create)({ metadata, ...content }));
      saved = names;
    });

    /** `names` replace the saved ones. Without them, the list is written only if it is not complete. */
    const update = (names?: ReadonlyArray<string>) =>
      Effect.gen(function* () {
        if (isClosed) return yield* new Stall({ reason: "Deleted", message: "The ExternalKdc is deleted." });
        const { live, isComplete } = yield* read;
        if (names || !isComplete) yield* write(live, names ?? saved);
      }).pipe(
        // After these two answers the cache has the present object.
        Effect.retry({
          times: 2,
          while: (error) => error instanceof KubeError && [404, 409].includes(error.status),
        }),
        exclusively,
      );

    yield* update();
    saved = [...added];
    added.clear();
    // A late save must not bring back a list that the finalizer has deleted.
    yield* Effect.addFinalizer(() => exclusively(Effect.sync(() => (isClosed = true))));
    return { initial: saved, save: update, repair: update() };
  });
