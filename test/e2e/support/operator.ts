import { Api, type Manifest } from "./api.ts";
import { eventually } from "./eventually.ts";
import { request } from "./http.ts";
import { condition } from "./invariants.ts";

/** The name of the Helm release, and of its namespace, Deployment and Lease. */
export const OPERATOR = "krb-operator";

/** The name of the injector's Deployment, Service and account, and its pods' `app.kubernetes.io/name`. */
export const INJECTOR = `${OPERATOR}-injector`;

export const operatorNamespace = new Api(OPERATOR);

export const operatorPods = () => operatorNamespace.list("Pod", `app.kubernetes.io/name=${OPERATOR}`);

/** Waits until a pod that is not being deleted holds the lease. */
export function leaderPod(): Promise<Manifest> {
  return eventually(async () => {
    const holder: string = (await operatorNamespace.get("Lease", OPERATOR)).spec.holderIdentity ?? "";
    const leader = (await operatorPods()).find(
      ({ metadata }) => holder.startsWith(metadata.name) && !metadata.deletionTimestamp,
    );
    if (!leader) throw new Error(`no running pod holds the lease (holder: "${holder}")`);
    return leader;
  });
}

/** Waits until the Deployment's current pods are all ready, and no older one is left. */
export function waitRollout(ns: Api, name: string): Promise<void> {
  return eventually(async () => {
    const { metadata, spec, status } = await ns.get("Deployment", name);
    const pods = await ns.list("Pod", `app.kubernetes.io/name=${name}`);
    const serving = pods.filter(
      (pod) => !pod.metadata.deletionTimestamp && condition(pod, "Ready")?.status === "True",
    );
    const counts = [status.updatedReplicas ?? 0, pods.length, serving.length];
    if (
      status.observedGeneration !== metadata.generation ||
      counts.some((count) => count !== spec.replicas)
    ) {
      throw new Error(`${name} has not rolled out: ${JSON.stringify(status)}`);
    }
  });
}

/** Waits for the operator, and for the injector if the release has one. */
export async function waitOperator(): Promise<void> {
  await waitRollout(operatorNamespace, OPERATOR);
  if (await operatorNamespace.find("Deployment", INJECTOR)) await waitRollout(operatorNamespace, INJECTOR);
}

/** Only for exclusive tests; the end of their file brings it back. */
export async function stopInstalledOperator(): Promise<void> {
  await operatorNamespace.patch("Deployment", OPERATOR, { spec: { replicas: 0 } });
  await waitOperator();
}

/** The logs of all its present pods. */
export async function operatorLogs(): Promise<string> {
  const pods = await operatorPods();
  return (await Promise.all(pods.map(({ metadata }) => operatorNamespace.logs(metadata.name)))).join("");
}

/** GETs `/metrics`, `/healthz` or `/readyz` from one of its pods, through the API server. */
export async function operatorEndpoint({ metadata }: Manifest, path: string): Promise<string> {
  return request("GET", await operatorNamespace.path("Pod", `${metadata.name}:8080/proxy${path}`));
}
