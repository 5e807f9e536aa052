import { randomBytes } from "node:crypto";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { parse } from "yaml";
import { cluster } from "./cluster.ts";
import { request } from "./http.ts";
import { GROUP } from "./manifests.ts";
import type { Namespace } from "./namespace.ts";

/**
 * The flags that make a command act as a new account with only these rights in the namespace, each as
 * `VERB RESOURCE`. They take a moment to apply, so poll.
 */
export async function withRights(ns: Namespace, ...rights: string[]): Promise<string[]> {
  const metadata = { name: `user-${randomBytes(3).toString("hex")}` };
  const rules = rights
    .map((right) => right.split(" "))
    .map(([verb, resource]) => ({ apiGroups: ["", "apps", GROUP], resources: [resource], verbs: [verb] }));
  const roleRef = { apiGroup: "rbac.authorization.k8s.io", kind: "Role", ...metadata };
  const subjects = [{ kind: "ServiceAccount", namespace: ns.name, ...metadata }];
  await ns.apply({ kind: "ServiceAccount", metadata });
  await ns.apply({ kind: "Role", metadata, rules });
  await ns.apply({ kind: "RoleBinding", metadata, roleRef, subjects });
  const { token } = (await request("POST", await ns.path("ServiceAccount", `${metadata.name}/token`), {}))
    .status;
  const config = parse(readFileSync(cluster.kubeconfig, "utf8"));
  const users = config.users.map(({ name }) => ({ name, user: { token } }));
  const file = join(tmpdir(), `${ns.name}-${metadata.name}.kubeconfig`);
  writeFileSync(file, JSON.stringify({ ...config, users }), { mode: 0o600 });
  onTestFinished(() => rmSync(file));
  return ["--kubeconfig", file];
}
