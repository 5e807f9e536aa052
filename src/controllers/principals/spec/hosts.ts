import type { Hosts } from "../../../api/principals.ts";

export interface Workload {
  readonly replicas: number;
  readonly firstOrdinal: number;
  readonly serviceName: string | undefined;
}

export interface Surroundings {
  readonly namespace: string;
  readonly clusterDomain: string;
  readonly statefulSet: (name: string) => Workload | undefined;
  /** The principals that the object has now, of those that are found under this `indexKeys` key. */
  readonly held: (key: string) => ReadonlyArray<string>;
}

export interface Expansion {
  /** The names are made only on request, so a huge replica count costs nothing. */
  readonly size: number;
  readonly names: () => ReadonlyArray<string>;
  /** The principals among those that the object has now. */
  readonly held: () => ReadonlyArray<string>;
  /** A StatefulSet without which the names cannot be told. */
  readonly missing: string | undefined;
}

const podsKey = (service: string, statefulSet: string): string => `${service}/${statefulSet}-*`;

/** Keys under which an entry can be found without expanding it. One is among each of its principals' `lookupKeys`. */
export const indexKeys = (service: string, hosts: Hosts | undefined): ReadonlyArray<string> =>
  hosts
    ? [
        ...(hosts.services ?? []).map(({ name }) => `${service}/${name}.*`),
        ...(hosts.statefulSets ?? []).map(({ name }) => podsKey(service, name)),
        ...(hosts.names ?? []).map((host) => `${service}/${host}`),
      ]
    : [service];

export const lookupKeys = (principal: string): ReadonlyArray<string> => {
  const slash = principal.lastIndexOf("/");
  if (slash < 0) return [principal];
  const service = principal.slice(0, slash);
  const label = principal.slice(slash + 1).split(".", 1)[0]!;
  const statefulSet = /^(.+)-\d+$/.exec(label)?.[1];
  return [principal, `${service}/${label}.*`, ...(statefulSet ? [podsKey(service, statefulSet)] : [])];
};

/** The principals that `service` stands for. */
export const expandHosts = (service: string, hosts: Hosts, around: Surroundings): Expansion => {
  const { namespace, clusterDomain } = around;
  const full = (prefix: string): string => `${prefix}.${namespace}.svc.${clusterDomain}`;
  const services = (hosts.services ?? []).flatMap(({ name, shortNames }) =>
    shortNames ? [full(name), `${name}.${namespace}.svc`, `${name}.${namespace}`, name] : [full(name)],
  );
  const sets = (hosts.statefulSets ?? []).map(({ name, minReplicas, serviceName }) => {
    const workload = around.statefulSet(name);
    const subdomain = serviceName ?? workload?.serviceName;
    return {
      name,
      missing: !subdomain || (!workload && minReplicas === undefined),
      length: subdomain ? Math.max(minReplicas ?? 0, workload?.replicas ?? 0) : 0,
      pod: (_: unknown, index: number) =>
        full(`${name}-${(workload?.firstOrdinal ?? 0) + index}.${subdomain}`),
      // A StatefulSet is often deleted only to be made again, so its absence removes nothing.
      kept: workload ? [] : around.held(podsKey(service, name)),
    };
  });
  const all = (): ReadonlyArray<string> => [
    ...services,
    ...sets.flatMap((set) => Array.from(set, set.pod)),
    ...(hosts.names ?? []),
  ];
  return {
    size: sets.reduce(
      (sum, set) => sum + Math.max(set.length, set.kept.length),
      services.length + (hosts.names?.length ?? 0),
    ),
    names: () => [
      ...new Set([...all().map((host) => `${service}/${host}`), ...sets.flatMap((set) => set.kept)]),
    ],
    held: () => [...new Set(indexKeys(service, hosts))].flatMap(around.held),
    missing: sets.find((set) => set.missing)?.name,
  };
};
