import { Duration, Effect, Either } from "effect";
import { ExternalKdcs, type ExternalKdcSpec } from "../api/external-kdc.ts";
import { decodeKrbServerSpec, type KrbServer, KrbServers, type StoredKrbServer } from "../api/krb-server.ts";
import { KDC_LABEL } from "../api/names.ts";
import type { Target } from "../backends/managed/kadmin/kadmin.ts";
import { namesOf, primaryPod, replicaPods } from "../backends/managed/names.ts";
import { type Kdc, realmIdOf, targetOf } from "../backends/managed/pods.ts";
import { controls, isReady } from "../servers/pods/pod.ts";
import type { KubeError } from "../kube/errors.ts";
import { Pod, StatefulSet } from "../kube/kind.ts";
import { Kube } from "../kube/kube.ts";
import { keyOf, type Ref } from "../kube/object.ts";
import { findPrimarySet } from "./deployed.ts";
import { BackupError } from "./errors.ts";

type Lookup<A> = Effect.Effect<A, BackupError | KubeError, Kube>;

export type FoundServer = KrbServer & Pick<StoredKrbServer, "status">;

/** Fails if the name is an ExternalKdc's. Someone who may not read those learns only that no KrbServer has it. */
const refuseExternalKdc = (ref: Ref): Lookup<void> =>
  Effect.gen(function* () {
    const stored = yield* Effect.catchIf(
      (yield* Kube).get(ExternalKdcs, ref),
      ({ status }) => status === 403,
      () => Effect.succeed(undefined),
    );
    if (!stored) return;
    const spec = stored.spec as Partial<ExternalKdcSpec> | undefined;
    const secret = spec?.realmSecretRef?.name ?? namesOf(ref.name).realm;
    return yield* new BackupError(
      `${keyOf(ref)} is an ExternalKdc, whose database the realm's own administrators back up and restore. Keep a copy of its realm Secret ${secret} instead, and put that back before the ExternalKdc: without it the operator cannot tell its principals from others'.`,
    );
  });

export const findServer = (ref: Ref): Lookup<FoundServer> =>
  Effect.gen(function* () {
    const stored = yield* (yield* Kube).get(KrbServers, ref);
    const refuse = (problem: string) => new BackupError(`KrbServer ${keyOf(ref)} ${problem}`);
    if (!stored) {
      yield* refuseExternalKdc(ref);
      return yield* refuse("does not exist. Check its name and namespace, or create it first.");
    }
    const spec = yield* Either.mapLeft(decodeKrbServerSpec(stored.spec), (cause) =>
      refuse(`is invalid: ${cause}`),
    );
    return { ...stored, spec };
  });

/** Finds the primary's running pod, if the server's StatefulSet owns it and it has the `realmId` given. */
export const findPrimary = (server: Ref, realmId?: string): Lookup<Target | undefined> =>
  Effect.gen(function* () {
    const kube = yield* Kube;
    const { namespace } = server;
    const name = primaryPod(server.name);
    const set = yield* findPrimarySet(server);
    const pod = yield* kube.get(Pod, { namespace, name });
    if (realmId !== undefined && realmIdOf(pod) !== realmId) return undefined;
    return pod && controls(set, pod)
      ? targetOf({ name, role: "primary", set, pod, pvc: undefined })
      : undefined;
  });

/** The replicas that the spec asks for, whether or not they run. */
export const findReplicas = ({ metadata, spec }: KrbServer): Lookup<ReadonlyArray<Kdc>> =>
  Effect.gen(function* () {
    if (spec.replicas === 1) return [];
    const kube = yield* Kube;
    const { namespace } = metadata;
    const set = yield* kube.get(StatefulSet, { namespace, name: namesOf(metadata.name).replica });
    const pods = yield* kube.list(Pod, { namespace, labelSelector: `${KDC_LABEL}=${metadata.name}` });
    return replicaPods(metadata.name, spec.replicas - 1).map((name) => {
      const pod = pods.find((one) => one.metadata.name === name && controls(set, one));
      return { name, role: "replica", set, pod, pvc: undefined };
    });
  });

/** Repeats `look` until it gives something other than undefined. */
export const poll = <A, E, R>(
  look: Effect.Effect<A | undefined, E, R>,
  timeout: Duration.Duration,
  onTimeout: () => BackupError,
): Effect.Effect<A, E | BackupError, R> =>
  Effect.gen(function* () {
    for (;;) {
      const found = yield* look;
      if (found !== undefined) return found;
      yield* Effect.sleep("500 millis");
    }
  }).pipe(Effect.timeoutFail({ duration: timeout, onTimeout }));

const timeoutError = (what: string, timeout: Duration.Duration, { name, namespace }: Ref): BackupError =>
  new BackupError(
    `${what} after ${Duration.format(timeout)}. See: kubectl -n ${namespace} describe krb ${name}`,
  );

export const awaitPrimary = (server: Ref, timeout: Duration.Duration, realmId?: string): Lookup<Target> =>
  poll(findPrimary(server, realmId), timeout, () =>
    timeoutError(`The primary of ${keyOf(server)} is not running`, timeout, server),
  );

/** Checks the pods too, because the status may still be the one from before the restore. */
export const awaitServing = (server: Ref, realmId: string, timeout: Duration.Duration): Lookup<void> => {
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
