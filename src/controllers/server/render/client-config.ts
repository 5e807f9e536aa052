import type { KrbServer, Trust } from "../../../api/krb-server.ts";
import type { Hosts } from "../../../backends/managed/names.ts";
import { krb5Conf, type Krb5ConfOptions, type RealmAddresses } from "../../../kerberos/krb5-conf.ts";
import type { Service } from "../../../kube/kind.ts";
import { KDC_PORT, KPASSWD_PORT } from "./external-service.ts";

/** The namespace of `kdc`, when that is a Service of this cluster. */
const namespaceOf = (kdc: string, hosts: Hosts): string | undefined => {
  const [, namespace, ...rest] = kdc.replace(/\.?(:\d+)?$/, "").split(".");
  return ["svc", hosts.services].includes(rest.join(".")) ? namespace : undefined;
};

const addressesOf = ({ realm, kdcs }: Trust): RealmAddresses => ({ name: realm, kdcs });

const farRealms = ({ spec }: KrbServer): ReadonlyArray<RealmAddresses> =>
  Object.entries(spec.clientConfig?.realms ?? {}).map(([name, { kdcs }]) => ({ name, kdcs }));

/**
 * The [domain_realm] entries that map the namespace of a trusting or far realm's KDC to that realm. A namespace
 * is left out if it may also have hosts of this realm or of a third.
 */
const trustedDomains = (server: KrbServer, hosts: Hosts): Record<string, string> => {
  const { metadata, spec } = server;
  const ours = [metadata.namespace, ...(spec.grants ?? []).flatMap((grant) => grant.namespaces ?? [])];
  const trusting = (spec.trusts ?? []).filter(({ allow }) => allow !== "TheirClients").map(addressesOf);
  const homes = [...trusting, ...farRealms(server)].flatMap(({ name, kdcs }) =>
    kdcs.map((kdc) => ({ realm: name, namespace: namespaceOf(kdc, hosts) })),
  );
  return Object.fromEntries(
    homes
      .filter(({ namespace }) => namespace !== undefined && !ours.includes(namespace))
      .filter((home) =>
        homes.every((other) => other.namespace !== home.namespace || other.realm === home.realm),
      )
      .flatMap(({ realm, namespace }) => [
        [`.${namespace}.${hosts.services}`, realm],
        [`.${namespace}.svc`, realm],
      ]),
  );
};

const confFor = (
  server: KrbServer,
  hosts: Hosts,
  addresses: Omit<RealmAddresses, "name">,
  options: Pick<Krb5ConfOptions, "keyType" | "onlyProtocol">,
): string => {
  const { realm, trusts = [], encryptionTypes, clientConfig } = server.spec;
  return krb5Conf({
    realm: { name: realm, ...addresses },
    otherRealms: [...trusts.map(addressesOf), ...farRealms(server)],
    encryptionTypes,
    ...options,
    libdefaults: clientConfig?.libdefaults,
    authToLocal: clientConfig?.authToLocal,
    capaths: clientConfig?.capaths,
    domainRealm: { ...trustedDomains(server, hosts), ...clientConfig?.domainRealm },
  });
};

/** `keyType` is the number of the type that the client's keys have, where that is not the usual one. */
export const clusterKrb5Conf = (server: KrbServer, hosts: Hosts, keyType?: number): string =>
  confFor(
    server,
    hosts,
    {
      kdcs: [`${hosts.service}:88`, ...(server.spec.replicas > 1 ? [`${hosts.kdcs}:8088`] : [])],
      kpasswd: `${hosts.service}:464`,
      kadmin: `${hosts.service}:749`,
    },
    { keyType },
  );

const bracketed = (host: string | undefined): string | undefined =>
  host?.includes(":") ? `[${host}]` : host;

/** Undefined until the Service's address and ports are known. `nodeAddress` is that of the primary's node. */
export const externalKrb5Conf = (
  server: KrbServer,
  hosts: Hosts,
  service: Service | undefined,
  nodeAddress: string | undefined,
): string | undefined => {
  const { external } = server.spec;
  if (!external || !service) return undefined;
  const onNode = external.type === "NodePort";
  const ingress = service.status?.loadBalancer?.ingress?.[0];
  const host = external.address ?? bracketed(onNode ? nodeAddress : (ingress?.hostname ?? ingress?.ip));
  const ports = service.spec?.ports ?? [];
  const [kdc, kpasswd] = [KDC_PORT, KPASSWD_PORT].map((number) => {
    const port = ports.find((candidate) => candidate.port === number);
    return onNode ? port?.nodePort : port?.port;
  });
  if (!host || !kdc || !kpasswd) return undefined;
  const onlyProtocol = (["TCP", "UDP"] as const).find((only) =>
    ports.every(({ port, protocol }) => port !== KDC_PORT || protocol === only),
  );
  return confFor(
    server,
    hosts,
    { kdcs: [`${host}:${kdc}`], kpasswd: `${host}:${kpasswd}` },
    { onlyProtocol },
  );
};
