import { rejects } from "node:assert";
import type { Manifest } from "./api.ts";
import { createClient } from "./client.ts";
import { eventually } from "./eventually.ts";
import { kadminLocal } from "./exec.ts";
import { REVOKED } from "./kinit.ts";
import { krbServer, principals } from "./manifests.ts";
import { createNamespace, type Namespace } from "./namespace.ts";
import { waitReady } from "./status.ts";

/** A ready server called `krb` and a client pod, in that namespace or in a new one with that prefix. */
export async function createWorkbench(where: string | Namespace, spec: object = {}) {
  const ns = typeof where === "string" ? await createNamespace(where) : where;
  const [server, client] = await Promise.all([
    ns.apply(krbServer("krb", spec)).then(waitReady),
    createClient(ns),
  ]);
  return {
    ns,
    server,
    client,
    /** Applies a Principals, waits until it is Ready, and gives the Secret of its name if there is one. */
    async publish(name: string, list: Array<string | object>, more: object = {}): Promise<Manifest> {
      await waitReady(await ns.apply(principals(name, "krb", list, more)));
      return (await ns.find("Secret", name))!;
    },
    /** Waits until the KDC refuses this keytab because its principal is disabled. */
    waitRevoked: (stored: Manifest, principal: string, deadlineMs?: number) =>
      eventually(() => rejects(client.login(stored, principal), new RegExp(REVOKED)), deadlineMs),
    kadmin: (...commands: string[]) => kadminLocal(server, ...commands),
    async standing(principal: string): Promise<"enabled" | "disabled" | "absent"> {
      const text = await kadminLocal(server, `getprinc ${principal}`);
      if (text.includes("Principal does not exist")) return "absent";
      if (!text.includes("Attributes:")) throw new Error(text);
      return text.includes("DISALLOW_ALL_TIX") ? "disabled" : "enabled";
    },
  };
}

export type Workbench = Awaited<ReturnType<typeof createWorkbench>>;
