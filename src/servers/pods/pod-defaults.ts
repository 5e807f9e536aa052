import { createHash } from "node:crypto";
import { Option, Schema } from "effect";
import { GROUP } from "../../api/names.ts";
import type { Namespace, StatefulSet } from "../../kube/kind.ts";

const DEFAULTS_ANNOTATION = `${GROUP}/pod-defaults`;
const FORMAT = 1;

/** The group of the image's user. */
const FS_GROUP = 10_001;
/** For each container. With any request, a pod is no longer among the first to be evicted. */
const REQUESTS = { cpu: "10m", memory: "32Mi" };

/** What the operator gives a pod where the spec is silent. A namespace may refuse either. */
export interface PodDefaults {
  readonly fsGroup?: number | undefined;
  readonly requests: boolean;
}

const Recorded = Schema.Struct({
  v: Schema.Literal(FORMAT),
  /** A hash of the pod template that these defaults were chosen for, without them. */
  template: Schema.String,
  fsGroup: Schema.optional(Schema.Int),
  requests: Schema.Boolean,
});
const decode = Schema.decodeUnknownOption(Schema.parseJson(Recorded));

export const recordedDefaults = (set: StatefulSet | undefined): typeof Recorded.Type | undefined =>
  Option.getOrUndefined(decode(set?.metadata.annotations?.[DEFAULTS_ANNOTATION]));

export const templateHash = ({ spec }: StatefulSet): string =>
  createHash("sha256").update(JSON.stringify(spec!.template)).digest("hex").slice(0, 16);

/** The group that OpenShift gives this namespace's pods: the first of its range. */
const assignedGroup = (namespace: Namespace | undefined): number | undefined => {
  const annotations = namespace?.metadata.annotations ?? {};
  const range =
    annotations["openshift.io/sa.scc.supplemental-groups"] ?? annotations["openshift.io/sa.scc.uid-range"];
  const first = Number(/^(\d{1,10})[-/]/.exec(range ?? "")?.[1]);
  return first < 2 ** 31 ? first : undefined;
};

/** The defaults to try, the best first. A volume may be of no use without a group, so requests are given up sooner. */
export const possibleDefaults = (
  rendered: StatefulSet,
  namespace: Namespace | undefined,
): ReadonlyArray<PodDefaults> => {
  const { securityContext, containers } = rendered.spec!.template.spec!;
  const hasResources = containers.some(({ resources = {} }) => Object.keys(resources).length > 0);
  const groups =
    securityContext?.fsGroup === undefined ? [assignedGroup(namespace) ?? FS_GROUP, undefined] : [undefined];
  return groups.flatMap((fsGroup) =>
    (hasResources ? [false] : [true, false]).map((requests) => ({ fsGroup, requests })),
  );
};

/** Also records the defaults in an annotation, so that a pass with nothing to do needs no dry run. */
export const withPodDefaults = (rendered: StatefulSet, { fsGroup, requests }: PodDefaults): StatefulSet => {
  const { template } = rendered.spec!;
  const pod = template.spec!;
  const securityContext = { fsGroup, ...pod.securityContext };
  // The files belong to root. Without a group, only a mode for others lets the pod's user read them.
  const volumes = pod.volumes?.map((volume) =>
    volume.projected && typeof securityContext.fsGroup !== "number"
      ? { ...volume, projected: { ...volume.projected, defaultMode: 0o555 } }
      : volume,
  );
  const containers = pod.containers.map((container) =>
    requests ? { ...container, resources: { requests: REQUESTS } } : container,
  );
  const recorded = JSON.stringify({ v: FORMAT, template: templateHash(rendered), fsGroup, requests });
  return {
    metadata: {
      ...rendered.metadata,
      annotations: { ...rendered.metadata.annotations, [DEFAULTS_ANNOTATION]: recorded },
    },
    spec: {
      ...rendered.spec!,
      template: { ...template, spec: { ...pod, securityContext, volumes, containers } },
    },
  };
};
