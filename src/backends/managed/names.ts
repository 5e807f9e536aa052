import { GROUP } from "../../api/names.ts";
import type { Ref } from "../../kube/object.ts";
import { commonNamesOf, KRB_SERVER, labelsFor } from "../../servers/server.ts";

/** On the StatefulSets' pod templates: the id of the realm that the pods were made for. */
export const REALM_ID_ANNOTATION = `${GROUP}/realm-id`;
/** On the Secret that the pods mount: the generation of its master key, unless that is the first. */
export const GENERATION_ANNOTATION = `${GROUP}/generation`;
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
    kdcs: `${server}-kdcs`,
    external: `${server}-external`,
    primary: server,
    replica: `${server}-replica`,
    disruptionBudget: server,
    /** Both a ConfigMap and a Secret, which the pods mount at /etc/kdc. */
    kdc: `${server}-kdc`,
    admin: `${server}-admin`,
    realmState: `${server}-realm-state`,
    ...commonNamesOf(server),
  }) as const;

export const primaryPod = (server: string): string => `${server}-0`;

export const replicaPods = (server: string, count: number): ReadonlyArray<string> =>
  Array.from({ length: count }, (_, ordinal) => `${namesOf(server).replica}-${ordinal}`);

/** The two differ, so the replicas of `a` never mount what the primary of `a-replica` left behind. */
export const VOLUME: Record<Role, string> = { primary: "data", replica: "copy" };

export const volumeClaimName = (role: Role, pod: string): string => `${VOLUME[role]}-${pod}`;

export const labelsOf = (server: string): Record<string, string> => labelsFor(KRB_SERVER, server);

/** A server's names in the cluster's DNS. */
export interface Hosts {
  /** The domain of all Services, such as svc.cluster.local. */
  readonly services: string;
  readonly service: string;
  readonly peers: string;
  /** Has the address of each ready KDC. */
  readonly kdcs: string;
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
    kdcs: `${namesOf(name).kdcs}.${namespace}.${services}`,
    primary: `${primaryPod(name)}.${peers}`,
    replicas: replicaPods(name, MAX_REPLICAS).map((pod) => `${pod}.${peers}`),
  };
};
