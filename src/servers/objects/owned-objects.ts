import { Clock, Context, Effect, Layer } from "effect";
import type { KubeError } from "../../kube/errors.ts";
import type { Kind } from "../../kube/kind.ts";
import { keyOf, type KubeObject, type ObjectKey } from "../../kube/object.ts";
import type { Cache } from "../../runtime/cache.ts";
import { Stall, Wait } from "../../runtime/errors.ts";
import { Events } from "../../runtime/events.ts";
import { mergePatch } from "../../runtime/merge-patch.ts";
import { conflictMessage, Repairs } from "../../runtime/repairs.ts";
import { ownedGetter, SERVER_TYPES, type ServerType } from "../server.ts";
import { belongsTo, contentOf, differs, type Keep, type LastWrite, toWrite } from "./drift.ts";

export type ObjectError = KubeError | Stall | Wait;

/** Objects without the operator's label are not watched, so a name that is taken is checked this often. */
const RECHECK_MS = 2000;

export const nameTaken = (
  type: ServerType,
  kind: Kind,
  { metadata }: KubeObject,
): Effect.Effect<never, Stall> =>
  Effect.flatMap(Clock.currentTimeMillis, (now) => {
    const other = SERVER_TYPES.find(({ label }) => metadata.labels?.[label]);
    const whose = other
      ? `belongs to the ${other.kind.kind} ${metadata.labels?.[other.label]}`
      : "was not made by this operator";
    const message = `The ${kind.kind} ${metadata.name} ${whose}. Delete it, or give this ${type.kind.kind} another name.`;
    return new Stall({ reason: "NameTaken", message, wakeAt: now + RECHECK_MS });
  });

/** Deletes the server's object of that name, if it has one. */
export const ownedDeleter =
  (type: ServerType) =>
  <A extends KubeObject>(cache: Cache<A>, server: KubeObject, name: string): Effect.Effect<void, KubeError> =>
    Effect.suspend(() => {
      const metadata = ownedGetter(type)(cache, server, name)?.metadata;
      return metadata && !metadata.deletionTimestamp
        ? cache.delete(metadata, { uid: metadata.uid })
        : Effect.void;
    });

const make = (type: ServerType) =>
  Effect.map(Events, (events) => {
    const repairs = new Repairs();
    /** By server, and then by the object's kind and key. */
    const lastWrites = new Map<ObjectKey, Map<string, LastWrite>>();

    /** Creates or updates the object so that it has all of `desired`. It writes nothing if that is so already. */
    const ensure = <A extends KubeObject>(
      cache: Cache<A>,
      server: KubeObject,
      desired: A,
      keep?: Keep<A>,
    ): Effect.Effect<A, ObjectError> =>
      Effect.gen(function* () {
        const { kind } = cache;
        const key = keyOf(desired.metadata);
        const live = cache.get(key) ?? (yield* cache.refresh(key));
        if (live && !belongsTo(type, server.metadata.name, live)) return yield* nameTaken(type, kind, live);
        if (live?.metadata.deletionTimestamp) {
          const message = `Waiting for the old ${kind.kind} ${live.metadata.name} to be deleted.`;
          return yield* new Wait({ reason: "Replacing", message });
        }

        const writes = lastWrites.get(keyOf(server.metadata)) ?? new Map<string, LastWrite>();
        lastWrites.set(keyOf(server.metadata), writes);
        const merged = toWrite(desired, live, keep);
        if (live && !differs(merged, live, writes.get(kind.kind + key))) return live;

        const now = yield* Clock.currentTimeMillis;
        const repair = live && (mergePatch(contentOf(live), contentOf(merged)) ?? {});
        const onlyMetadata = Object.keys(repair ?? {}).every((field) => field === "metadata");
        const wakeAt = repair && repairs.delayedUntil(live.metadata.uid!, repair, now);
        if (wakeAt) {
          const message = conflictMessage(`the ${kind.kind} ${live.metadata.name}`, repair);
          if (!onlyMetadata) return yield* new Stall({ reason: "FieldConflict", message, wakeAt });
          return yield* Effect.as(events.warning(type.kind, server, "FieldConflict", message), live);
        }
        if (live && !onlyMetadata && "immutable" in live && live.immutable) {
          yield* cache.delete(live.metadata, { uid: live.metadata.uid });
          return yield* ensure(cache, server, desired, keep);
        }

        const stored = yield* live ? cache.replace(merged) : cache.create(merged);
        if (repair) repairs.made(live.metadata.uid!, repair, now);
        writes.set(kind.kind + key, {
          sent: contentOf(toWrite(desired, stored, keep)),
          stored: contentOf(stored),
        });
        yield* Effect.logInfo(`${live ? "Updated" : "Created"} the ${kind.kind} ${desired.metadata.name}`);
        return stored;
      });

    return { ensure, forget: (server: ObjectKey) => void lastWrites.delete(server) };
  });

/** Writes the objects that a server owns, and slows down when something else keeps undoing a write. */
export class OwnedObjects extends Context.Tag("OwnedObjects")<
  OwnedObjects,
  Effect.Effect.Success<ReturnType<typeof make>>
>() {
  static readonly layer = (type: ServerType): Layer.Layer<OwnedObjects, never, Events> =>
    Layer.effect(OwnedObjects, make(type));
}
