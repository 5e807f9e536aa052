import { Duration, Effect } from "effect";
import { KDC_LABEL } from "../api/names.ts";
import type { Target } from "../backends/managed/kadmin/kadmin.ts";
import { isReady, realmIdOf } from "../backends/managed/pods.ts";
import type { KubeError } from "../kube/errors.ts";
import { Pod } from "../kube/kind.ts";
import { Kube } from "../kube/kube.ts";
import { keyOf, type Ref } from "../kube/object.ts";
import { BackupError } from "./errors.ts";
import { findPrimary, findServer } from "./lookup.ts";

const INTERVAL = "500 millis";

/** Repeats `look` until it finds something. */
export const poll = <A, E, R>(
  look: Effect.Effect<A | undefined, E, R>,
  timeout: Duration.Duration,
  onTimeout: () => BackupError,
): Effect.Effect<A, E | BackupError, R> =>
  Effect.gen(function* () {
    for (;;) {
      const found = yield* look;
      if (found !== undefined) return found;
      yield* Effect.sleep(INTERVAL);
    }
  }).pipe(Effect.timeoutFail({ duration: timeout, onTimeout }));

const timeoutError = (what: string, timeout: Duration.Duration, { name, namespace }: Ref): BackupError =>
  new BackupError({
    message: `${what} after ${Duration.format(timeout)}. See: kubectl -n ${namespace} describe krb ${name}`,
  });

export const awaitPrimary = (
  server: Ref,
  timeout: Duration.Duration,
  realmId?: string,
): Effect.Effect<Target, BackupError | KubeError, Kube> =>
  poll(findPrimary(server, realmId), timeout, () =>
    timeoutError(`The primary of ${keyOf(server)} is not running`, timeout, server),
  );

/** The status alone will not do: it stays as it was through the pause, while the pods may be another realm's. */
export const awaitServing = (
  server: Ref,
  realmId: string,
  timeout: Duration.Duration,
): Effect.Effect<void, BackupError | KubeError, Kube> => {
  const serving = Effect.gen(function* () {
    const selection = { namespace: server.namespace, labelSelector: `${KDC_LABEL}=${server.name}` };
    const pods = yield* (yield* Kube).list(Pod, selection);
    const { spec, status } = yield* findServer(server);
    const ready = pods.filter((pod) => isReady(pod) && realmIdOf(pod) === realmId);
    return (ready.length >= spec.replicas && status?.processed) || undefined;
  });
  const what = `The backup is restored, but ${keyOf(server)} is not ready`;
  return Effect.asVoid(poll(serving, timeout, () => timeoutError(what, timeout, server)));
};
