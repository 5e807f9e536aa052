import type { Manifest } from "./api.ts";
import { eventually } from "./eventually.ts";
import { exec } from "./exec.ts";
import { krbServer, principals } from "./manifests.ts";
import type { Namespace } from "./namespace.ts";
import { waitPodReady, waitReady } from "./status.ts";

/** A ready server, and the Secret `NAME-keytab` that holds the entries. */
export async function createRealm(
  namespace: Namespace,
  name: string,
  spec: object,
  list: Array<string | object>,
) {
  const server = await namespace.apply(krbServer(name, spec));
  const owner = await namespace.apply(principals(`${name}-keytab`, name, list));
  await Promise.all([waitReady(server), waitReady(owner)]);
  return { server, owner, keytab: await namespace.get("Secret", `${name}-keytab`) };
}

/** Changes the spec, and waits until the server is Ready with it. */
export const changeServer = async (namespace: Namespace, name: string, spec: object) =>
  waitReady(await namespace.patch("KrbServer", name, { spec }));

/** Runs a bash script in the container `kdc` of a primary or a replica. */
export const inKdc = (namespace: Namespace, pod: string, script: string, ...args: string[]) =>
  exec({ namespace: namespace.name, pod, container: "kdc" }, ["bash", "-c", script, "script", ...args]);

/** Deletes a pod, and the volume claim if one is named. Waits until the next pod is ready. */
export async function replacePod(namespace: Namespace, name: string, claim?: string): Promise<Manifest> {
  if (claim) await namespace.remove("PersistentVolumeClaim", claim);
  await namespace.removeAndWait("Pod", name);
  return waitPodReady(await eventually(() => namespace.get("Pod", name)));
}
