import { Effect, Either } from "effect";
import { decodeKrbServerSpec, type KrbServer, KrbServers, type StoredKrbServer } from "../api/krb-server.ts";
import { KDC_LABEL } from "../api/names.ts";
import type { Target } from "../backends/managed/kadmin/kadmin.ts";
import { namesOf, primaryPod, replicaPods } from "../backends/managed/names.ts";
import { controls, type Kdc, realmIdOf, targetOf } from "../backends/managed/pods.ts";
import type { KubeError } from "../kube/errors.ts";
import { Pod, StatefulSet } from "../kube/kind.ts";
import { Kube } from "../kube/kube.ts";
import { keyOf, type Ref } from "../kube/object.ts";
import { BackupError } from "./errors.ts";

export type FoundServer = KrbServer & Pick<StoredKrbServer, "status">;

export const findServer = (ref: Ref): Effect.Effect<FoundServer, BackupError | KubeError, Kube> =>
  Effect.gen(function* () {
    const stored = yield* (yield* Kube).get(KrbServers, ref);
    const refuse = (problem: string) => new BackupError({ message: `KrbServer ${keyOf(ref)} ${problem}` });
    if (!stored) return yield* refuse("does not exist. Check its name and namespace, or create it first.");
    const spec = yield* Either.mapLeft(decodeKrbServerSpec(stored.spec), (cause) =>
      refuse(`is invalid: ${cause}`),
    );
    return { ...stored, spec };
  });

/** Undefined unless the primary runs in a pod of the server's own StatefulSet, made for `realmId` if given. */
export const findPrimary = (
  server: Ref,
  realmId?: string,
): Effect.Effect<Target | undefined, KubeError, Kube> =>
  Effect.gen(function* () {
    const kube = yield* Kube;
    const { namespace } = server;
    const name = primaryPod(server.name);
    const set = yield* kube.get(StatefulSet, { namespace, name: namesOf(server.name).primary });
    const pod = yield* kube.get(Pod, { namespace, name });
    if (realmId !== undefined && realmIdOf(pod) !== realmId) return undefined;
    return pod && controls(set, pod)
      ? targetOf({ name, role: "primary", set, pod, claim: undefined })
      : undefined;
  });

/** The replicas that the spec asks for, whether or not they run. */
export const findReplicas = ({
  metadata,
  spec,
}: KrbServer): Effect.Effect<ReadonlyArray<Kdc>, KubeError, Kube> =>
  Effect.gen(function* () {
    if (spec.replicas === 1) return [];
    const kube = yield* Kube;
    const { namespace } = metadata;
    const set = yield* kube.get(StatefulSet, { namespace, name: namesOf(metadata.name).replica });
    const pods = yield* kube.list(Pod, { namespace, labelSelector: `${KDC_LABEL}=${metadata.name}` });
    return replicaPods(metadata.name, spec.replicas - 1).map((name) => {
      const pod = pods.find((one) => one.metadata.name === name && controls(set, one));
      return { name, role: "replica", set, pod, claim: undefined };
    });
  });
