import type { PrincipalsSpec } from "../../../api/principals.ts";
import { type ObjectKey, refOf } from "../../../kube/object.ts";
import type { Failure } from "../../../lifecycle/failure.ts";
import type { HostContext } from "./hosts.ts";
import { MAX_PRINCIPALS } from "./plan.ts";

export const MAX_POD_HOSTS = 50_000;

export const TOO_MANY_POD_HOSTS: Failure = {
  reason: "QuotaExceeded",
  message: `the objects of this namespace stand for more than ${MAX_POD_HOSTS} pods through hosts.statefulSets. Lower minReplicas, or remove objects.`,
};

/** How many names a spec's StatefulSets stand for, without making them. */
export const podHostsOf = ({ list }: PrincipalsSpec, statefulSet: HostContext["statefulSet"]): number =>
  Math.min(
    MAX_PRINCIPALS,
    list
      .flatMap(({ hosts }) => hosts?.statefulSets ?? [])
      .reduce(
        (sum, { name, minReplicas = 0 }) => sum + Math.max(minReplicas, statefulSet(name)?.replicas ?? 0),
        0,
      ),
  );

/** One line of a spec can stand for a thousand pods, so each namespace's objects share a limited number of them. */
export class PodHostQuota {
  readonly #byObject = new Map<ObjectKey, number>();
  readonly #byNamespace = new Map<string | undefined, number>();

  /** Sets the object's share to `count` and returns true if that fits. Otherwise its share becomes 0. */
  reserve(object: ObjectKey, count: number): boolean {
    const before = this.#byObject.get(object) ?? 0;
    if (before === count) return true;
    const { namespace } = refOf(object);
    const others = (this.#byNamespace.get(namespace) ?? 0) - before;
    const share = others + count <= MAX_POD_HOSTS ? count : 0;
    if (share > 0) this.#byObject.set(object, share);
    else this.#byObject.delete(object);
    if (others + share > 0) this.#byNamespace.set(namespace, others + share);
    else this.#byNamespace.delete(namespace);
    return share === count;
  }
}
