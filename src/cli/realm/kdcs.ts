import type { V1ContainerStatus } from "@kubernetes/client-node";
import { Effect } from "effect";
import { KDC_LABEL } from "../../api/names.ts";
import { serverTitle } from "../../api/servers.ts";
import { KDC_CONTAINER, MAX_REPLICAS, primaryPod, replicaPods } from "../../backends/managed/names.ts";
import type { KubeError } from "../../kube/errors.ts";
import { Pod } from "../../kube/kind.ts";
import { Kube } from "../../kube/kube.ts";
import type { Wire } from "../../kube/object.ts";
import { CommandError } from "../errors.ts";
import type { Server } from "./server.ts";

export interface KdcPod {
  readonly namespace: string;
  readonly pod: string;
  readonly container: string;
  readonly status: Wire<V1ContainerStatus> | undefined;
}

/** The pods of a KrbServer, ready or not, with the primary first. There is at least one. */
export const listKdcs = ({
  key,
  namespace,
  name,
}: Server): Effect.Effect<ReadonlyArray<KdcPod>, KubeError | CommandError, Kube> =>
  Effect.gen(function* () {
    const pods = yield* (yield* Kube).list(Pod, { namespace, labelSelector: `${KDC_LABEL}=${name}` });
    const kdcs = [primaryPod(name), ...replicaPods(name, MAX_REPLICAS)]
      .flatMap((wanted) => pods.filter(({ metadata }) => metadata.name === wanted))
      .map(({ metadata, status }) => ({
        namespace,
        pod: metadata.name,
        container: KDC_CONTAINER,
        status: status?.containerStatuses?.find((container) => container.name === KDC_CONTAINER),
      }));
    return kdcs.length > 0
      ? kdcs
      : yield* new CommandError(`${serverTitle(key)} has no pod. The command status says why.`);
  });
