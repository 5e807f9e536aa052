import { randomBytes } from "node:crypto";
import { Clock, Effect, Schedule } from "effect";
import type { StoredKrbServer } from "../../api/krb-server.ts";
import { REKEY_ANNOTATION, ROTATE_ANNOTATION } from "../../api/names.ts";
import type { StoredPrincipals } from "../../api/principals.ts";
import { type Requests, requestsOf } from "../../api/requests.ts";
import type { KubeError } from "../../kube/errors.ts";
import type { Kind } from "../../kube/kind.ts";
import { Kube } from "../../kube/kube.ts";
import { keyOf, type Ref } from "../../kube/object.ts";
import { timestamp } from "../../runtime/conditions.ts";
import { CommandError, EXIT } from "../errors.ts";
import { progress } from "../output.ts";
import { readinessOf } from "../status/report.ts";

export type Action = keyof Requests;
type Rotatable = StoredPrincipals | StoredKrbServer;

export const NOUN: Record<Action, string> = { rotate: "rotation", rekey: "rekey" };

/** Sets the annotation to a new text, which begins with the present time, and returns that text. */
export const sendRequest = (kind: Kind, ref: Ref, action: Action): Effect.Effect<string, KubeError, Kube> =>
  Effect.gen(function* () {
    const request = `${timestamp(yield* Clock.currentTimeMillis)}-${randomBytes(3).toString("hex")}`;
    const annotation = action === "rekey" ? REKEY_ANNOTATION : ROTATE_ANNOTATION;
    yield* (yield* Kube).patch(kind, ref, { metadata: { annotations: { [annotation]: request } } });
    return request;
  });

/** What the request still waits for, or undefined once it or a later request is done. */
export const pendingReasonOf = (object: Rotatable, action: Action, ofRealm = false): string | undefined => {
  const { phase, message, lastHandledRotate, lastHandledRekey } = object.status?.rotation ?? {};
  const { suspended, state, reason, message: detail } = readinessOf(object);
  if (requestsOf(object)[action] === (action === "rekey" ? lastHandledRekey : lastHandledRotate)) {
    if ((action === "rekey" && !ofRealm) || phase !== "Staged") return undefined;
    const staged = message ?? (ofRealm ? "The realm is changing its keys." : "The next key is staged.");
    // A KDC that is down holds the switch past its time.
    return state === "Reconciling" || state === "Stalled" ? `${staged} ${reason}: ${detail}` : staged;
  }
  if (suspended) return "The object is suspended. Set spec.suspend to false.";
  if (state !== "Ready") return `${reason}: ${detail}`;
  return ofRealm && message?.startsWith("Waiting") ? message : "Waiting for the operator.";
};

export const isTransient = ({ status }: KubeError): boolean =>
  status === 0 || status === 429 || status >= 500;

/** Polls until the request is done, prints each new reason for the wait, and returns the object as it is then. */
export const awaitRequest = <A extends Rotatable>(
  kind: Kind<A>,
  ref: Ref,
  action: Action,
  timeoutMs: number,
): Effect.Effect<A, KubeError | CommandError, Kube> => {
  const title = `${kind.kind} ${keyOf(ref)}`;
  let printed = "";
  const show = (line: string) => (line === printed ? Effect.void : progress((printed = line)));
  const onTimeout = () =>
    new CommandError(
      `Not done after ${timeoutMs / 1000} s, but the request stands. ${printed}`,
      EXIT.timeout,
    );
  return Effect.gen(function* () {
    const kube = yield* Kube;
    for (;;) {
      const object = yield* kube.get(kind, ref).pipe(
        Effect.tapError((error) => (isTransient(error) ? show(error.message) : Effect.void)),
        Effect.retry({ while: isTransient, schedule: Schedule.spaced("2 seconds") }),
      );
      if (!object) return yield* new CommandError(`${title} was deleted.`);
      if (requestsOf(object)[action] === undefined)
        return yield* new CommandError(`The ${action} annotation of ${title} was removed.`);
      const reason = pendingReasonOf(object, action, kind.kind === "KrbServer");
      if (reason === undefined) return object;
      yield* Effect.zipRight(show(reason), Effect.sleep("500 millis"));
    }
  }).pipe(Effect.timeoutFail({ duration: timeoutMs, onTimeout }));
};
