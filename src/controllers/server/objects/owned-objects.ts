import { Clock, Context, Effect, Layer } from "effect";
import { KrbServers } from "../../../api/krb-server.ts";
import { KDC_LABEL } from "../../../api/names.ts";
import type { KubeError } from "../../../kube/errors.ts";
import type { Kind } from "../../../kube/kind.ts";
import { keyOf, type KubeObject, type ObjectKey } from "../../../kube/object.ts";
import type { Cache } from "../../../runtime/cache.ts";
import { Stall, Wait } from "../../../runtime/errors.ts";
import { Events } from "../../../runtime/events.ts";
import { mergePatch } from "../../../runtime/merge-patch.ts";
import { conflictMessage, Repairs } from "../../../runtime/repairs.ts";
import { getOwned } from "../caches.ts";
import { belongsTo, contentOf, differs, type Keep, toWrite, type Written } from "./drift.ts";

export type ObjectError = KubeError | Stall | Wait;

/** Others' objects are not watched, so a name that is taken is asked about again. */
const RECHECK_MS = 2000;

export const nameTaken = (kind: Kind, { metadata }: KubeObject): Effect.Effect<never, Stall> =>
  Effect.flatMap(Clock.currentTimeMillis, (now) => {
    const other = metadata.labels?.[KDC_LABEL];
    const whose = other ? `belongs to the KrbServer ${other}` : "was not made by this operator";
    const message = `The ${kind.kind} ${metadata.name} ${whose}. Delete it, or give this KrbServer another name.`;
    return new Stall({ reason: "NameTaken", message, wakeAt: now + RECHECK_MS });
  });

/** Deletes the server's object of that name, if it has one. */
export const deleteOwned = <A extends KubeObject>(
  cache: Cache<A>,
  server: KubeObject,
  name: string,
): Effect.Effect<void, KubeError> =>
  Effect.suspend(() => {
    const metadata = getOwned(cache, server, name)?.metadata;
    return metadata && !metadata.deletionTimestamp
      ? cache.delete(metadata, { uid: metadata.uid })
      : Effect.void;
  });

const makeKeeper = (events: Context.Tag.Service<Events>): Context.Tag.Service<OwnedObjects> => {
  const repairs = new Repairs();
  const written = new Map<ObjectKey, Map<string, Written>>();

  const ensure: Context.Tag.Service<OwnedObjects>["ensure"] = (cache, server, desired, keep) =>
    Effect.gen(function* () {
      const { kind } = cache;
      const key = keyOf(desired.metadata);
      const live = cache.get(key) ?? (yield* cache.refresh(key));
      if (live && !belongsTo(server.metadata.name, live)) return yield* nameTaken(kind, live);
      if (live?.metadata.deletionTimestamp) {
        const message = `Waiting for the old ${kind.kind} ${live.metadata.name} to go.`;
        return yield* new Wait({ reason: "Replacing", message });
      }

      const memory = written.get(keyOf(server.metadata)) ?? new Map<string, Written>();
      written.set(keyOf(server.metadata), memory);
      const wanted = toWrite(desired, live, keep);
      if (live && !differs(wanted, live, memory.get(kind.kind + key))) return live;

      const now = yield* Clock.currentTimeMillis;
      const repair = live && (mergePatch(contentOf(live), contentOf(wanted)) ?? {});
      const onlyMetadata = Object.keys(repair ?? {}).every((field) => field === "metadata");
      const wakeAt = repair && repairs.delayedUntil(live.metadata.uid!, repair, now);
      if (wakeAt) {
        const message = conflictMessage(`the ${kind.kind} ${live.metadata.name}`, repair);
        if (!onlyMetadata) return yield* new Stall({ reason: "FieldConflict", message, wakeAt });
        return yield* Effect.as(events.warning(KrbServers, server, "FieldConflict", message), live);
      }
      if (live && !onlyMetadata && "immutable" in live && live.immutable) {
        yield* cache.delete(live.metadata, { uid: live.metadata.uid });
        return yield* ensure(cache, server, desired, keep);
      }

      const stored = yield* live ? cache.replace(wanted) : cache.create(wanted);
      if (repair) repairs.made(live.metadata.uid!, repair, now);
      memory.set(kind.kind + key, {
        sent: contentOf(toWrite(desired, stored, keep)),
        stored: contentOf(stored),
      });
      yield* Effect.logInfo(`${live ? "Updated" : "Created"} the ${kind.kind} ${desired.metadata.name}`);
      return stored;
    });

  return { ensure, forget: (server) => void written.delete(server) };
};

/** The one writer of the objects that a server owns. */
export class OwnedObjects extends Context.Tag("Keeper")<
  OwnedObjects,
  {
    /** Gives the object all that `desired` says, and writes nothing when it already has that. */
    readonly ensure: <A extends KubeObject>(
      cache: Cache<A>,
      server: KubeObject,
      desired: A,
      keep?: Keep<A>,
    ) => Effect.Effect<A, ObjectError>;
    readonly forget: (server: ObjectKey) => void;
  }
>() {
  static readonly layer = Layer.effect(OwnedObjects, Effect.map(Events, makeKeeper));
}
