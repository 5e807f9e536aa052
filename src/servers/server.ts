import { type ExternalKdc, ExternalKdcs } from "../api/external-kdc.ts";
import { type KrbServer, KrbServers } from "../api/krb-server.ts";
import { EXTERNAL_KDC_LABEL, KDC_LABEL, MANAGED_BY_LABEL, MANAGER } from "../api/names.ts";
import type { Kind } from "../kube/kind.ts";
import { keyOf, type KubeObject, type ObjectKey } from "../kube/object.ts";
import type { Cache } from "../runtime/cache.ts";

export type Server = KrbServer | ExternalKdc;

/** One of the two kinds of server. */
export interface ServerType {
  readonly kind: Kind;
  /** The label that has the server's name on each of its objects. */
  readonly label: string;
}

export const KRB_SERVER: ServerType = { kind: KrbServers, label: KDC_LABEL };
export const EXTERNAL_KDC: ServerType = { kind: ExternalKdcs, label: EXTERNAL_KDC_LABEL };
export const SERVER_TYPES = [KRB_SERVER, EXTERNAL_KDC];

/** The objects that servers of both kinds have, so that no two in a namespace can share a name. */
export const commonNamesOf = (server: string) =>
  ({ clientConfig: `${server}-krb5`, realm: `${server}-realm` }) as const;

export const labelsFor = ({ label }: ServerType, server: string): Record<string, string> => ({
  [MANAGED_BY_LABEL]: MANAGER,
  "app.kubernetes.io/instance": server,
  [label]: server,
});

/** The server that an object is labelled for. */
export const serverKeysOf =
  ({ label }: ServerType) =>
  ({ metadata: { namespace, labels } }: KubeObject): ReadonlyArray<ObjectKey> =>
    labels?.[label] ? [keyOf({ namespace, name: labels[label] })] : [];

/** Gives the cached object of that name, if it is this server's. */
export const ownedGetter =
  ({ label }: ServerType) =>
  <A extends KubeObject>(
    cache: Pick<Cache<A>, "get">,
    { metadata }: KubeObject,
    name: string,
  ): A | undefined => {
    const object = cache.get(keyOf({ namespace: metadata.namespace, name }));
    return object?.metadata.labels?.[label] === metadata.name ? object : undefined;
  };
