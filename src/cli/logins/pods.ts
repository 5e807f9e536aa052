import { Effect, Stream } from "effect";
import { POD_KEYS_ANNOTATION, RESTART_LABEL, REVISION_ANNOTATION } from "../../api/workloads.ts";
import { decodePodKeys } from "../../controllers/restart/pod-keys.ts";
import type { KubeError } from "../../kube/errors.ts";
import { DaemonSet, Deployment, type Kind, Pod, StatefulSet } from "../../kube/kind.ts";
import { Kube } from "../../kube/kube.ts";
import { listVisible, type Visible } from "../realm/visible.ts";
import type { Series } from "./series.ts";

const addressesOf = ({ spec, status }: Pod): ReadonlyArray<string> =>
  spec?.hostNetwork ? [] : (status?.podIPs ?? []).map(({ ip }) => ip);

/** The pods that have one of the addresses. One on its node's network shares that address, and is left out. */
export const readPods = (
  addresses: ReadonlySet<string>,
  namespaces: ReadonlyArray<string>,
): Effect.Effect<Visible<Pod>, KubeError, Kube> =>
  Effect.flatMap(Kube, (kube) =>
    listVisible(
      (namespace) =>
        Stream.runFold(kube.pages(Pod, { namespace }), [] as ReadonlyArray<Pod>, (found, { items }) => [
          ...found,
          ...items.filter((pod) => addressesOf(pod).some((address) => addresses.has(address))),
        ]),
      Effect.succeed(namespaces),
    ),
  );

export const startOf = ({ status }: Pod): number => Date.parse(status?.startTime ?? "");

/** A pod that has ended keeps its address in its status, while another may already have it. */
const endOf = ({ status }: Pod): number =>
  status?.phase === "Succeeded" || status?.phase === "Failed"
    ? Math.max(
        ...(status.containerStatuses ?? []).map(({ state }) =>
          Date.parse(state?.terminated?.finishedAt ?? ""),
        ),
      )
    : Infinity;

/** The pod that had the address at the last request. A pod's times are rounded down to the second. */
export const podOf = (pods: ReadonlyArray<Pod>, { address, last }: Series): Pod | undefined =>
  pods.find((pod) => addressesOf(pod).includes(address) && startOf(pod) <= last && last < endOf(pod) + 1000);

const WORKLOADS: Partial<Record<string, Kind>> = { ReplicaSet: Deployment, StatefulSet, DaemonSet };

/** What the restart controller has noted of the pod's workload, as a sentence. Nothing if there is no workload. */
export const restartNoteOf = ({ metadata }: Pod): Effect.Effect<string | undefined, never, Kube> =>
  Effect.gen(function* () {
    const owner = metadata.ownerReferences?.find(({ controller }) => controller);
    const kind = owner && WORKLOADS[owner.kind];
    if (!kind) return undefined;
    const name = kind === Deployment ? owner.name.replace(/-[^-]+$/, "") : owner.name;
    const title = `${kind.kind} ${name}`;
    const read = yield* Effect.either((yield* Kube).get(kind, { namespace: metadata.namespace, name }));
    if (read._tag === "Left") return `Whether ${title} is being restarted is unknown. ${read.left.message}`;
    if (!read.right) return undefined;
    const { labels, annotations } = read.right.metadata;
    if (!labels?.[RESTART_LABEL]) return `${title} has no label ${RESTART_LABEL}, so nothing restarts it.`;
    const noted = decodePodKeys(annotations?.[POD_KEYS_ANNOTATION]);
    const rolling = typeof noted === "object" ? noted.rolling : undefined;
    return rolling !== undefined && rolling !== metadata.annotations?.[REVISION_ANNOTATION]
      ? `${title} is being restarted for new keys, and its rollout has not replaced this pod yet.`
      : `${title} follows the Secret ${labels[RESTART_LABEL]}, but no restart is under way.`;
  });
