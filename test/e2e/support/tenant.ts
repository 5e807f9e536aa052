import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect } from "vitest";
import { parse } from "yaml";
import { tryCli } from "./cli.ts";
import { cluster } from "./cluster.ts";
import { eventually } from "./eventually.ts";
import { request } from "./http.ts";
import { createNamespace } from "./namespace.ts";

export type Tenant = Awaited<ReturnType<typeof createTenant>>;

const QUOTA = {
  pods: "5",
  "limits.cpu": "2",
  "limits.memory": "1Gi",
  "requests.cpu": "2",
  "requests.memory": "1Gi",
};

/** A namespace whose quota demands limits, and an account that has the role `edit` there and no other right. */
export async function createTenant() {
  const ns = await createNamespace("tenant");
  await ns.apply({ kind: "ResourceQuota", metadata: { name: "quota" }, spec: { hard: QUOTA } });
  await ns.apply({ kind: "ServiceAccount", metadata: { name: "developer" } });
  await ns.apply({
    kind: "RoleBinding",
    metadata: { name: "developer" },
    roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: "edit" },
    subjects: [{ kind: "ServiceAccount", name: "developer", namespace: ns.name }],
  });
  const { token } = (await request("POST", await ns.path("ServiceAccount", "developer/token"), {})).status;
  const config = parse(readFileSync(cluster.kubeconfig, "utf8"));
  const folder = mkdtempSync(join(tmpdir(), "tenant-"));
  const kubeconfig = join(folder, "kubeconfig");
  const users = config.users.map(({ name }: { name: string }) => ({ name, user: { token } }));
  writeFileSync(kubeconfig, JSON.stringify({ ...config, users }), { mode: 0o600 });
  // Pods are refused until the quota's use is known.
  await eventually(async () => expect((await ns.get("ResourceQuota", "quota")).status.used).toBeDefined());

  const flags = ["-n", ns.name, "--kubeconfig", kubeconfig, "--context", cluster.context];
  return {
    ns,
    flags,
    /** Runs `check` as the account, and gives its exit code and its JSON. */
    async check(...args: string[]) {
      const { code, stdout, stderr } = await tryCli(["check", ...args, "-o", "json", ...flags]);
      if (!stdout) throw new Error(stderr);
      return { code, ...JSON.parse(stdout) };
    },
    dispose: () => rmSync(folder, { recursive: true }),
  };
}
