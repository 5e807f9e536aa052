import { createHash } from "node:crypto";
import { GROUP } from "../../api/names.ts";
import type { Pod } from "../../kube/kind.ts";
import type { Server } from "../server.ts";

export type PodSpec = NonNullable<Pod["spec"]>;

/** On a pod template: a hash of the files that the pod mounts, so that changing one replaces the pod. */
export const CONFIG_HASH_ANNOTATION = `${GROUP}/config-hash`;

export const configHashOf = (files: Readonly<Record<string, string>>): string =>
  createHash("sha256").update(JSON.stringify(files)).digest("hex").slice(0, 16);

/** The fields of a pod that `spec.pod` sets. `base` is the pod of the template. */
export const podSettings = (base: PodSpec, { spec: { pod = {} } }: Server): Partial<PodSpec> => ({
  nodeSelector: Object.keys(pod.nodeSelector ?? {}).length > 0 ? pod.nodeSelector : undefined,
  tolerations: pod.tolerations,
  affinity: pod.affinity,
  imagePullSecrets: pod.imagePullSecrets,
  priorityClassName: pod.priorityClassName || undefined,
  securityContext: { ...base.securityContext, ...pod.securityContext },
});
