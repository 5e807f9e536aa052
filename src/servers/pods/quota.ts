import type { Pod } from "../../kube/kind.ts";
import { bytesOf } from "../../kube/quantity.ts";

type Container = NonNullable<Pod["spec"]>["containers"][number];

/** A quantity in thousandths, which add up exactly. */
const amountOf = (quantity: string | undefined): number => Math.round(bytesOf(quantity ?? "0") * 1000);

/** What a pod takes of a quota's resource, such as `pods`, `cpu` or `limits.memory`. */
const usageOf = ({ spec }: Pod, resource: string): number => {
  if (resource === "pods" || resource === "count/pods") return amountOf("1");
  const kind = resource.startsWith("limits.") ? "limits" : "requests";
  const name = resource.replace(/^(limits|requests)\./, "");
  const of = ({ resources }: Container): number => amountOf(resources?.[kind]?.[name]);
  const { containers = [], initContainers = [] } = spec ?? {};
  const running = [
    ...containers,
    ...initContainers.filter(({ restartPolicy }) => restartPolicy === "Always"),
  ];
  return Math.max(
    running.reduce((sum, container) => sum + of(container), 0),
    ...initContainers.map(of),
  );
};

const amountsIn = (list: string): ReadonlyMap<string, number> =>
  new Map(
    list.split(",").map((item) => {
      const [resource = "", quantity = ""] = item.split("=");
      return [resource, amountOf(quantity)];
    }),
  );

/**
 * A dry run counts a pod beside the one that it is to replace. This reads the API server's refusal, and says
 * whether the pod fits once `replaced` is gone. False if the text has another form.
 */
export const fitsInPlaceOf = (replaced: Pod, refusal: string): boolean => {
  const lists = /requested: (\S+), used: (\S+), limited: (\S+)$/.exec(refusal);
  const [requested, used, limited] = lists?.slice(1).map(amountsIn) ?? [];
  if (!requested || !used || !limited) return false;
  return [...requested].every(([resource, amount]) => {
    const left = Math.max((used.get(resource) ?? NaN) - usageOf(replaced, resource), 0);
    return left + amount <= (limited.get(resource) ?? NaN);
  });
};
