import { type KrbServer, KrbServers } from "../../api/krb-server.ts";
import { GROUP, MANAGED_BY_LABEL, MANAGER } from "../../api/names.ts";
import type { Pod } from "../../kube/kind.ts";
import { ownerReference } from "../../runtime/owners.ts";
import { inheritedBy } from "../../servers/objects/inherited-metadata.ts";
import { podSettings, type PodSpec } from "../../servers/pods/settings.ts";

/** Has the server's name. The pod lacks the KDCs' label, so no Service or disruption budget counts it. */
const BACKUP_LABEL = `${GROUP}/backup`;

export const MOUNT_PATH = "/backups";

/** The group of the image's user. */
const FS_GROUP = 10_001;

/** Who uses the pod. Each has its own, so that a restore and a scheduled backup leave each other's alone. */
export type PodUse = "backup" | "restore";

export const podNameOf = (server: string, use: PodUse): string => `${server}-${use}`;

export interface PodInput {
  readonly server: KrbServer;
  readonly use: PodUse;
  readonly image: string;
  /** The primary's, which has the group and the requests that the namespace is known to admit. */
  readonly primary: PodSpec | undefined;
  readonly claimName: string | undefined;
}

export const renderPod = (base: PodSpec, { server, use, image, primary, claimName }: PodInput): Pod => {
  const { name, namespace } = server.metadata;
  const { pod = {} } = server.spec;
  const { affinity, securityContext, ...settings } = podSettings(base, server);
  const readOnly = use === "restore";
  return {
    metadata: {
      name: podNameOf(name, use),
      namespace,
      ...inheritedBy(server, {
        labels: { ...pod.labels, [MANAGED_BY_LABEL]: MANAGER, [BACKUP_LABEL]: name },
        annotations: pod.annotations,
      }),
      ownerReferences: [ownerReference(KrbServers, server)],
    },
    spec: {
      ...base,
      ...settings,
      // Rules that keep the KDCs apart could leave this pod no node.
      affinity: affinity?.nodeAffinity && { nodeAffinity: affinity.nodeAffinity },
      securityContext: { fsGroup: primary ? primary.securityContext?.fsGroup : FS_GROUP, ...securityContext },
      volumes: claimName ? [{ name: "backups", persistentVolumeClaim: { claimName } }] : [],
      containers: base.containers.map((container) => ({
        ...container,
        image,
        resources: primary?.containers[0]?.resources ?? pod.resources,
        volumeMounts: claimName ? [{ name: "backups", mountPath: MOUNT_PATH, readOnly }] : [],
      })),
    },
  };
};
