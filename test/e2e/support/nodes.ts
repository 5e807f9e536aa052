import { afterAll, beforeAll } from "vitest";
import { api, type Manifest } from "./api.ts";
import { cluster, kubectl } from "./cluster.ts";
import { sandbox } from "./process.ts";

// Only for exclusive and long tests, since a node concerns every pod of the cluster.

/** It has the control plane and DNS, so it cannot be cut off. */
export const FIRST_NODE = "node1";

export const nodeNames = async (): Promise<string[]> =>
  (await api.list("Node")).map(({ metadata }) => metadata.name);

export const nodeOf = (pod: Manifest): string => pod.spec.nodeName;

/** Adds or removes nodes. A node that goes takes its pods along. */
export async function setNodes(count: 1 | 2 | 3): Promise<void> {
  if (!cluster.isSandbox) throw new Error("this test adds and removes nodes, which only the sandbox allows");
  await sandbox("nodes", String(count));
}

/** Gives the tests of this file or suite that many nodes, and leaves one that takes pods. */
export function withNodes(count: 2 | 3): void {
  beforeAll(() => setNodes(count));
  afterAll(async () => {
    await uncordon(FIRST_NODE);
    await setNodes(1);
  });
}

/** Silently drops every packet to and from the node. Its pods run on, and it stays Ready for 10 minutes. */
export const cutOff = (node: string) => sandbox("cut-off", node);

export const reconnect = (node: string) => sandbox("reconnect", node);

export const cordon = (node: string) => api.patch("Node", node, { spec: { unschedulable: true } });

export const uncordon = (node: string) => api.patch("Node", node, { spec: { unschedulable: null } });

/** Cordons the node and evicts its pods, as far as their budgets allow. `flags` are those of `kubectl drain`. */
export const drain = (node: string, ...flags: string[]) =>
  kubectl("drain", node, "--delete-emptydir-data", "--force", "--timeout=3m", ...flags);

/** Cordons all other nodes while `create` runs, so the pods that it waits for, and their volumes, are on these. */
export async function scheduleOn<A>(nodes: string[], create: () => Promise<A>): Promise<A> {
  const others = (await api.list("Node"))
    .filter(({ metadata, spec }) => !nodes.includes(metadata.name) && !spec.unschedulable)
    .map(({ metadata }): string => metadata.name);
  await Promise.all(others.map(cordon));
  try {
    return await create();
  } finally {
    await Promise.all(others.map(uncordon));
  }
}
