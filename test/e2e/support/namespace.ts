import { randomBytes } from "node:crypto";
import { Api, api } from "./api.ts";
import { eventually } from "./eventually.ts";

/** Those of the current test file that are not disposed yet. */
export const namespaces = new Set<Namespace>();

export class Namespace extends Api {
  constructor(readonly name: string) {
    super(name);
  }

  /** Starts the deletion. The end of the file does it too, so call it only to free the pods early. */
  async dispose(): Promise<void> {
    namespaces.delete(this);
    await api.remove("Namespace", this.name);
  }
}

/** A new namespace, `PREFIX-RANDOM`, that enforces `restricted` Pod Security until the file ends. */
export const createNamespace = (prefix: string, labels: Record<string, string> = {}) =>
  create(new Namespace(`${prefix}-${randomBytes(3).toString("hex")}`), labels);

/** Deletes a namespace, and makes another of the same name. */
export async function recreateNamespace(namespace: Namespace): Promise<void> {
  await api.removeAndWait("Namespace", namespace.name);
  await create(namespace, {});
}

async function create(namespace: Namespace, labels: Record<string, string>) {
  await api.apply({
    kind: "Namespace",
    metadata: {
      name: namespace.name,
      labels: { "pod-security.kubernetes.io/enforce": "restricted", ...labels },
    },
  });
  namespaces.add(namespace);
  // Pods are refused until it exists.
  await eventually(() => namespace.get("ServiceAccount", "default"));
  return namespace;
}
