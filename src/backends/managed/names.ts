import { GROUP, KDC_LABEL, MANAGED_BY_LABEL, MANAGER } from "../../api/names.ts";
import type { Ref } from "../../kube/object.ts";

/** On the StatefulSets' pod templates: the id of the realm that the pods were made for. */
export const REALM_ID_ANNOTATION = `${GROUP}/realm-id`;
export const ROLE_LABEL = `${GROUP}/role`;

export const MAX_REPLICAS = 8;

export type Role = "primary" | "replica";

export const KDC_CONTAINER = "kdc";
export const KADMIN_CONTAINER = "kadmin";

/** The names of a server's objects. */
export const namesOf = (server: string) =>
  ({
    service: server,
    peers: `${server}-peers`,
    external: `${server}-external`,
    primary: server,
    replica: `${server}-replica`,
    disruptionBudget: server,
    clientConfig: `${server}-krb5`,
    /** Both a ConfigMap and a Secret, which the pods mount at /etc/kdc. */
    kdc: `${server}-kdc`,
    admin: `${server}-admin`,
    realm: `${server}-realm`,
  }) as const;

// Kubernetes appends 11 characters to NAME-replica, and the result must fit a label.
const MAX_NAME_LENGTH = 44;

export const nameProblem = (server: string): string | undefined =>
  server.length <= MAX_NAME_LENGTH && /^[a-z]([-a-z0-9]*[a-z0-9])?$/.test(server)
    ? undefined
    : `metadata.name must start with a letter, and have at most ${MAX_NAME_LENGTH} lower-case letters, digits and -`;

export const primaryPod = (server: string): string => `${server}-0`;

export const replicaPods = (server: string, count: number): ReadonlyArray<string> =>
  Array.from({ length: count }, (_, ordinal) => `${namesOf(server).replica}-${ordinal}`);

/** The two differ, so the replicas of `a` never mount what the primary of `a-replica` left behind. */
export const VOLUME: Record<Role, string> = { primary: "data", replica: "copy" };

export const volumeClaimName = (role: Role, pod: string): string => `${VOLUME[role]}-${pod}`;

export const labelsOf = (server: string): Record<string, string> => ({
  [MANAGED_BY_LABEL]: MANAGER,
  "app.kubernetes.io/instance": server,
  [KDC_LABEL]: server,
});

/** A server's names in the cluster's DNS. */
export interface Hosts {
  /** The domain of all Services, such as svc.cluster.local. */
  readonly services: string;
  readonly service: string;
  readonly peers: string;
  readonly primary: string;
  /** One for each replica that the server can ever have, in order. */
  readonly replicas: ReadonlyArray<string>;
}

export const hostsOf = ({ name, namespace }: Ref, clusterDomain: string): Hosts => {
  const services = `svc.${clusterDomain}`;
  const peers = `${namesOf(name).peers}.${namespace}.${services}`;
  return {
    services,
    service: `${name}.${namespace}.${services}`,
    peers,
    primary: `${primaryPod(name)}.${peers}`,
    replicas: replicaPods(name, MAX_REPLICAS).map((pod) => `${pod}.${peers}`),
  };
};
