import type { Manifest } from "./api.ts";
import { condition } from "./invariants.ts";
import type { Namespace } from "./namespace.ts";
import { inKdc } from "./realm.ts";

export const podsOf = (ns: Namespace, server: string) =>
  ns.list("Pod", `app.kubernetes.io/instance=${server}`);
export const serves = (pod: Manifest) =>
  !pod.metadata.deletionTimestamp && condition(pod, "Ready")?.status === "True";
export const servingOf = async (ns: Namespace, server: string) =>
  (await podsOf(ns, server)).filter(serves).map((pod) => pod.metadata.name);

/** Logs in at one KDC, past the Service. */
export const loginAt = (ns: Namespace, pod: string, name: string, password: string) =>
  inKdc(ns, pod, 'kinit -c MEMORY:test "$1" <<<"$2"', name, password);
