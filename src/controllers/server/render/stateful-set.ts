import type { KrbServer } from "../../../api/krb-server.ts";
import { KDC_LABEL, NO_PRUNING } from "../../../api/names.ts";
import {
  type Hosts,
  labelsOf,
  namesOf,
  REALM_ID_ANNOTATION,
  type Role,
  ROLE_LABEL,
  VOLUME,
} from "../../../backends/managed/names.ts";
import type { StatefulSet } from "../../../kube/kind.ts";
import { inheritedBy, trackedMetadata } from "../../../servers/objects/inherited-metadata.ts";
import { CONFIG_HASH_ANNOTATION, podSettings, type PodSpec } from "../../../servers/pods/settings.ts";

type SetSpec = NonNullable<StatefulSet["spec"]>;
type Container = PodSpec["containers"][number];

interface Workload {
  readonly server: KrbServer;
  readonly hosts: Hosts;
  readonly image: string;
  readonly realmId: string;
  /** A hash of the files in /etc/kdc, so that changing one replaces the pods. */
  readonly configHash: string;
  readonly avoidedNode?: string;
}

/** A replica runs no kadmind, and is probed more often, since it can fall behind. */
const asReplica = (kdc: Container): Container => ({
  ...kdc,
  command: ["bash", "/etc/kdc/replica.sh"],
  ports: [...(kdc.ports ?? []), { name: "kprop", containerPort: 8754, protocol: "TCP" }],
  readinessProbe: { ...kdc.readinessProbe, periodSeconds: 5 },
});

/** A node must match one of the terms, so each of them excludes it. */
const avoiding = (node: string, affinity: PodSpec["affinity"] = {}): PodSpec["affinity"] => {
  const terms = affinity.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms ?? [
    {},
  ];
  const nodeSelectorTerms = terms.map((term) => ({
    ...term,
    matchFields: [...(term.matchFields ?? []), { key: "metadata.name", operator: "NotIn", values: [node] }],
  }));
  const required = { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } };
  return { ...affinity, nodeAffinity: { ...affinity.nodeAffinity, ...required } };
};

const podSpec = (
  base: PodSpec,
  role: Role,
  { server, hosts, image, realmId, avoidedNode }: Workload,
): PodSpec => {
  const settings = podSettings(base, server);
  const labelSelector = { matchLabels: { [KDC_LABEL]: server.metadata.name } };
  // The scheduler ignores all spread constraints on a node that has no zone, so this keeps the KDCs apart there.
  const apart = { weight: 100, podAffinityTerm: { labelSelector, topologyKey: "kubernetes.io/hostname" } };
  const affinity = {
    podAntiAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [apart] },
    ...settings.affinity,
  };
  const { pod = {}, storage } = server.spec;
  const files = { name: namesOf(server.metadata.name).kdc };
  const containers = role === "primary" ? base.containers : base.containers.slice(0, 1).map(asReplica);
  return {
    ...base,
    shareProcessNamespace: role === "primary" ? base.shareProcessNamespace : undefined,
    ...settings,
    affinity: avoidedNode ? avoiding(avoidedNode, affinity) : affinity,
    topologySpreadConstraints: base.topologySpreadConstraints?.map((constraint) => ({
      ...constraint,
      labelSelector,
    })),
    volumes: [
      ...(base.volumes ?? []),
      {
        name: "config",
        // kadmind and kpropd run two of the scripts as programs.
        projected: { defaultMode: 0o550, sources: [{ configMap: files }, { secret: files }] },
      },
      ...(storage.type === "Ephemeral" ? [{ name: VOLUME[role], emptyDir: {} }] : []),
    ],
    containers: containers.map((container) => ({
      ...container,
      image,
      resources: pod.resources ?? {},
      env: [
        ...(container.env ?? []),
        { name: "REALM_ID", value: realmId },
        { name: "PRIMARY", value: hosts.primary },
        { name: "FIRST_REPLICA", value: hosts.replicas[0] },
      ],
      volumeMounts: [
        ...(container.volumeMounts ?? []),
        { name: VOLUME[role], mountPath: "/var/lib/krb5kdc" },
      ],
    })),
  };
};

const claimTemplates = (role: Role, server: KrbServer): SetSpec["volumeClaimTemplates"] =>
  server.spec.storage.type === "Ephemeral"
    ? undefined
    : [
        {
          metadata: {
            name: VOLUME[role],
            ...trackedMetadata(server, { labels: labelsOf(server.metadata.name), annotations: NO_PRUNING }),
          },
          spec: {
            accessModes: ["ReadWriteOnce"],
            storageClassName: server.spec.storage.storageClassName,
            resources: { requests: { storage: server.spec.storage.size } },
          },
        },
      ];

export const statefulSetSpec = (base: SetSpec, role: Role, workload: Workload): SetSpec => {
  const { metadata, spec } = workload.server;
  const selector = { [KDC_LABEL]: metadata.name, [ROLE_LABEL]: role };
  return {
    ...base,
    replicas: role === "primary" ? 1 : spec.replicas - 1,
    serviceName: namesOf(metadata.name).peers,
    selector: { matchLabels: selector },
    persistentVolumeClaimRetentionPolicy: {
      ...base.persistentVolumeClaimRetentionPolicy,
      // A replica's volume is only a copy, so scaling down deletes it.
      ...(role === "replica" && { whenScaled: "Delete" }),
    },
    volumeClaimTemplates: claimTemplates(role, workload.server),
    template: {
      metadata: inheritedBy(workload.server, {
        labels: { ...spec.pod?.labels, ...labelsOf(metadata.name), ...selector },
        annotations: {
          ...base.template.metadata?.annotations,
          ...spec.pod?.annotations,
          [REALM_ID_ANNOTATION]: workload.realmId,
          [CONFIG_HASH_ANNOTATION]: workload.configHash,
        },
      }),
      spec: podSpec(base.template.spec!, role, workload),
    },
  };
};
