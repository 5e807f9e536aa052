import { randomBytes } from "node:crypto";
import { Clock, Context, Effect, Layer } from "effect";
import { Event, type Kind } from "../kube/kind.ts";
import { Kube } from "../kube/kube.ts";
import type { KubeObject } from "../kube/object.ts";
import { timestamp } from "./conditions.ts";

type Emit = (kind: Kind, object: KubeObject, reason: string, message: string) => Effect.Effect<void>;

/**
 * Kubernetes events, sent in the background. They are a courtesy: in a burst the oldest are dropped, and
 * warnings go first. An event that only repeats what was last said of an object is not sent.
 */
export class Events extends Context.Tag("Events")<
  Events,
  { readonly normal: Emit; readonly warning: Emit }
>() {
  static readonly layer = (component: string): Layer.Layer<Events, never, Kube> =>
    Layer.scoped(Events, makeRecorder(component));
}

/** Sends a Warning event and also logs it, since events are dropped in a burst and expire within hours. */
export const warnAndLog = (...event: Parameters<Emit>): Effect.Effect<void, never, Events> => {
  const [, , reason, message] = event;
  return Effect.zipRight(
    Effect.flatMap(Events, (events) => events.warning(...event)),
    Effect.annotateLogs(Effect.logWarning(message), { reason }),
  );
};

const BURST = 25;
const SPACING_MS = 200;
const MAX_PENDING = { Warning: 500, Normal: 50 };
const MAX_MESSAGE = 1024;
const REMEMBERED_OBJECTS = 4096;
const REMEMBERED_WARNINGS = 8;

type Type = keyof typeof MAX_PENDING;

/** Remembers each object's last normal event, or its warnings since then. */
const makeRepeatFilter = () => {
  const said = new Map<string, { readonly type: Type; readonly texts: ReadonlyArray<string> }>();
  return (uid: string, type: Type, text: string): boolean => {
    const last = said.get(uid);
    if (last?.type === type && last.texts.includes(text)) return true;
    const earlier =
      type === "Warning" && last?.type === type ? last.texts.slice(1 - REMEMBERED_WARNINGS) : [];
    said.delete(uid);
    said.set(uid, { type, texts: [...earlier, text] });
    if (said.size > REMEMBERED_OBJECTS) said.delete(said.keys().next().value as string);
    return false;
  };
};

const makeRecorder = (component: string) =>
  Effect.gen(function* () {
    const kube = yield* Kube;
    const pending: Record<Type, Array<() => Event>> = { Warning: [], Normal: [] };
    const hasPending = yield* Effect.makeLatch();
    const isRepeat = makeRepeatFilter();

    const emit =
      (type: Type): Emit =>
      ({ apiVersion, kind }, { metadata: { name, namespace, uid } }, reason, text) =>
        Effect.map(Clock.currentTimeMillis, (now) => {
          const message = text.slice(0, MAX_MESSAGE);
          if (isRepeat(uid ?? name, type, `${reason} ${message}`)) return;
          pending[type].push(() => ({
            metadata: {
              name: `${name.slice(0, 200).replace(/[-.]+$/, "")}.${randomBytes(8).toString("hex")}`,
              namespace: namespace ?? "default",
            },
            involvedObject: { apiVersion, kind, name, namespace, uid },
            type,
            reason,
            message,
            count: 1,
            firstTimestamp: timestamp(now),
            lastTimestamp: timestamp(now),
            source: { component },
            reportingComponent: component,
          }));
          if (pending[type].length > MAX_PENDING[type]) pending[type].shift();
          hasPending.unsafeOpen();
        });

    // A token bucket, kept as the time at which it is full again.
    let fullAt = 0;
    const sendOne = Effect.gen(function* () {
      yield* hasPending.await;
      const now = yield* Clock.currentTimeMillis;
      const wait = fullAt - now - (BURST - 1) * SPACING_MS;
      if (wait > 0) return yield* Effect.sleep(wait);
      const event = pending.Warning.shift() ?? pending.Normal.shift();
      if (!event) return hasPending.unsafeClose();
      fullAt = Math.max(fullAt, now) + SPACING_MS;
      yield* Effect.catchAll(kube.create(Event, event()), (error) =>
        error.reason === "Forbidden" ? Effect.logWarning(error.message) : Effect.logDebug(error.message),
      );
    });
    yield* sendOne.pipe(Effect.forever, Effect.interruptible, Effect.forkScoped);

    return { normal: emit("Normal"), warning: emit("Warning") };
  });
