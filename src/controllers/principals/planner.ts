import { Effect } from "effect";
import { keyOf, type ObjectKey, type ObjectMeta } from "../../kube/object.ts";
import { notGranted } from "../../lifecycle/failure.ts";
import { mayHaveGrant } from "../../realm/grants.ts";
import type { IndexedRealm } from "../../realm/realm.ts";
import { Multimap } from "../../runtime/multimap.ts";
import { ClusterState } from "./cluster-state.ts";
import { lookupKeys, type Workload } from "./spec/hosts.ts";
import type { ParsedSpec } from "./spec/parse.ts";
import { type Plan, planOf } from "./spec/plan.ts";
import { PodHostQuota, podHostsOf, TOO_MANY_POD_HOSTS } from "./spec/pod-hosts.ts";

interface CachedPlan {
  /** All that the plan was made from, beside the spec. */
  readonly inputs: string;
  readonly pods: number;
  readonly hasRoom: boolean;
  readonly plan: Plan;
}

/** A short list is planned again as quickly as its plan is looked up, and 10,000 such plans would take 5 MiB. */
const isWorthKeeping = ({ spec: { list } }: ParsedSpec): boolean =>
  list.length > 2 || list.some((entry) => entry.hosts);

const byLookupKey = (names: ReadonlyArray<string>): Multimap => {
  const index = new Multimap();
  for (const name of names) for (const key of lookupKeys(name)) index.add(key, name);
  return index;
};

const makePlanner = Effect.map(ClusterState, (cluster) => {
  const plans = new WeakMap<ParsedSpec, CachedPlan>();
  const podHosts = new PodHostQuota();

  const plan = (indexed: IndexedRealm, metadata: ObjectMeta, parsed: ParsedSpec): Plan => {
    const { key, server, keys, reserves, unsupported } = indexed.realm;
    const namespace = metadata.namespace!;
    const statefulSet = (name: string): Workload | undefined => {
      const spec = cluster.statefulSets.get(`${namespace}/${name}`)?.spec;
      return (
        spec && {
          replicas: spec.replicas ?? 1,
          firstOrdinal: spec.ordinals?.start ?? 0,
          serviceName: spec.serviceName,
        }
      );
    };
    const isRefused = !mayHaveGrant(server, namespace, cluster.namespace(namespace)?.labels);
    const isKept = isWorthKeeping(parsed);
    const inputs = isKept
      ? JSON.stringify([keys.id, keys.masterOnly, isRefused, parsed.statefulSets.map(statefulSet)])
      : "";
    const last = plans.get(parsed);
    const cached = last?.inputs === inputs ? last : undefined;
    const pods = cached?.pods ?? (isRefused ? 0 : podHostsOf(parsed.spec, statefulSet));
    const hasRoom = podHosts.reserve(keyOf(metadata), pods);
    if (cached?.hasRoom === hasRoom) return cached.plan;

    const withoutRoom = hasRoom ? undefined : TOO_MANY_POD_HOSTS;
    let existing: Multimap | undefined;
    const plan = planOf(parsed.spec, {
      object: metadata.name,
      namespace,
      realm: keys.realm,
      reserves,
      unsupported,
      refusal: isRefused ? notGranted(key, namespace) : withoutRoom,
      clusterDomain: cluster.options.clusterDomain,
      statefulSet,
      existing: (lookup) =>
        (existing ??= byLookupKey(cluster.principalsOf(indexed, keyOf(metadata)))).get(lookup),
    });
    if (isKept) plans.set(parsed, { inputs, pods, hasRoom, plan });
    return plan;
  };

  return { plan, forget: (object: ObjectKey): void => void podHosts.reserve(object, 0) };
});

/** Turns an object's entries into principals. Every decision needs its objects' plans, so large ones are cached. */
export class Planner extends Effect.Service<Planner>()("Planner", { effect: makePlanner }) {}
