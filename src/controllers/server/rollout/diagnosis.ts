import { Clock, Effect } from "effect";
import type { Kdc } from "../../../backends/managed/pods.ts";
import { Event } from "../../../kube/kind.ts";
import { Kube } from "../../../kube/kube.ts";
import type { KubeObject } from "../../../kube/object.ts";
import { Wait } from "../../../runtime/errors.ts";
import { whyNotReady } from "./health.ts";

/** Events are not watched, so they are asked for this often. A healthy start is over before the first time. */
const RECHECK_MS = 5000;
const MAX_WARNING = 600;

/** The object that the KDC is waiting for, if its status does not say why. */
const awaited = ({ set, pod, claim }: Kdc): KubeObject | undefined => {
  if (!pod) return set;
  if (claim?.status?.phase === "Pending") return claim;
  return pod.status?.phase === "Pending" ? pod : undefined;
};

const timeOf = ({ series, lastTimestamp, eventTime }: Event): number =>
  Date.parse(series?.lastObservedTime ?? lastTimestamp ?? eventTime ?? "") || 0;

/** The object's latest event, if that is a warning. The right to list events is optional. */
const latestWarning = ({
  metadata: { namespace, uid },
}: KubeObject): Effect.Effect<string | undefined, never, Kube> =>
  Effect.flatMap(Kube, (kube) =>
    kube.list(Event, { namespace, fieldSelector: `involvedObject.uid=${uid}` }),
  ).pipe(
    Effect.map((events) => {
      const isWarning = (event: Event): number => Number(event.type === "Warning");
      const latest = events.toSorted((a, b) => timeOf(a) - timeOf(b) || isWarning(a) - isWarning(b)).at(-1);
      return latest?.type === "Warning" ? latest.message?.slice(0, MAX_WARNING) : undefined;
    }),
    Effect.catchAll(({ message }) => Effect.as(Effect.logDebug(message), undefined)),
  );

/** Why a KDC does not serve. A volume that cannot be mounted, or a pod that is refused, shows only in events. */
export const diagnose = (member: Kdc): Effect.Effect<Wait, never, Kube> =>
  Effect.gen(function* () {
    const object = awaited(member);
    if (!object) return whyNotReady(member);
    const now = yield* Clock.currentTimeMillis;
    const isLate = now - Date.parse(object.metadata.creationTimestamp!) >= RECHECK_MS;
    const { reason, message } = whyNotReady(member, isLate ? yield* latestWarning(object) : undefined);
    return new Wait({ reason, message, wakeAt: now + RECHECK_MS });
  });
