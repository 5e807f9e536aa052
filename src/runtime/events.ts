import { randomBytes } from "node:crypto";
import { Clock, Context, Effect, Layer, RateLimiter } from "effect";
import { Event, type Kind } from "../kube/kind.ts";
import { Kube } from "../kube/kube.ts";
import type { KubeObject } from "../kube/object.ts";
import { timestamp } from "./conditions.ts";

type Emit = (kind: Kind, object: KubeObject, reason: string, message: string) => Effect.Effect<void>;

/**
 * Kubernetes events, sent in the background on a best-effort basis: in a burst the oldest are dropped, and
 * warnings go first. An event that repeats an object's last one is not sent.
 */
export class Events extends Context.Tag("Events")<
  Events,
  { readonly normal: Emit; readonly warning: Emit }
>() {
  static readonly layer = (component: string): Layer.Layer<Events, never, Kube> =>
    Layer.scoped(Events, makeRecorder(component));
}

/** Sends a Warning event and also logs it, since events are dropped in a burst and expire within hours. */
export const warnAndLog = (...event: Parameters<Emit>): Effect.Effect<void, never, Events> =>
  Effect.gen(function* () {
    const [, , reason, message] = event;
    yield* (yield* Events).warning(...event);
    yield* Effect.annotateLogs(Effect.logWarning(message), { reason });
  });

const RATE = { limit: 25, interval: "5 seconds" } as const;
const MAX_PENDING = { Warning: 500, Normal: 50 };
const MAX_MESSAGE = 1024;
const REMEMBERED_OBJECTS = 4096;
const REMEMBERED_WARNINGS = 8;

type Type = keyof typeof MAX_PENDING;

/** Remembers each object's last normal event, or its warnings since then. */
const makeRepeatFilter = () => {
  const recent = new Map<string, { readonly type: Type; readonly texts: ReadonlyArray<string> }>();
  return (uid: string, type: Type, text: string): boolean => {
    const last = recent.get(uid);
    if (last?.type === type && last.texts.includes(text)) return true;
    const earlier =
      type === "Warning" && last?.type === type ? last.texts.slice(1 - REMEMBERED_WARNINGS) : [];
    recent.delete(uid);
    recent.set(uid, { type, texts: [...earlier, text] });
    if (recent.size > REMEMBERED_OBJECTS) recent.delete(recent.keys().next().value as string);
    return false;
  };
};

const makeRecorder = (component: string) =>
  Effect.gen(function* () {
    const kube = yield* Kube;
    // Most events of a burst are dropped, so each is built only when it is sent. With `Queue.sliding` and
    // finished events, a pass that does little else took about a fifth more CPU time.
    const pending: Record<Type, Array<() => Event>> = { Warning: [], Normal: [] };
    /** Open exactly while an event is pending. */
    const hasPending = yield* Effect.makeLatch();
    const rateLimited = yield* RateLimiter.make(RATE);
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

    const sendOne = Effect.suspend(() => {
      const event = (pending.Warning.shift() ?? pending.Normal.shift())!;
      if (pending.Warning.length + pending.Normal.length === 0) hasPending.unsafeClose();
      return Effect.catchAll(kube.create(Event, event()), (error) =>
        error.reason === "Forbidden" ? Effect.logWarning(error.message) : Effect.logDebug(error.message),
      );
    });
    const sendAll = Effect.forever(hasPending.whenOpen(rateLimited(sendOne)));
    yield* Effect.forkScoped(Effect.interruptible(sendAll));

    return { normal: emit("Normal"), warning: emit("Warning") };
  });
