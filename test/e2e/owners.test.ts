import { beforeAll, describe, expect, test } from "vitest";
import type { Manifest } from "./support/api.ts";
import { waitWarning } from "./support/events.ts";
import { principals } from "./support/manifests.ts";
import { createNamespace, type Namespace, recreateNamespace } from "./support/namespace.ts";
import { changeServer } from "./support/realm.ts";
import { kdcVersions } from "./support/rotation.ts";
import { waitReady, waitReason } from "./support/status.ts";
import { createWorkbench, type Workbench } from "./support/workbench.ts";

let realm: Workbench;
let tenants: Record<"former" | "next" | "reborn" | "limited", Namespace>;

beforeAll(async () => {
  const names = ["former", "next", "reborn", "limited"];
  tenants = Object.fromEntries(
    await Promise.all(names.map(async (name) => [name, await createNamespace(name)])),
  );
  const { limited, ...others } = tenants;
  const grants = [
    { namespaces: Object.values(others).map(({ name }) => name), principals: ["svc-*"] },
    { namespaces: [limited.name], principals: ["limited-*"], maxPrincipals: 3 },
  ];
  realm = await createWorkbench("owners", { grants });
});

const ask = (tenant: Namespace, name: string, list: string[] = [name], spec: object = {}) =>
  tenant.apply(principals(name, { name: "krb", namespace: realm.ns.name }, list, spec));

async function served(tenant: Namespace, name: string, spec: object = {}): Promise<Manifest> {
  await waitReady(await ask(tenant, name, [name], spec));
  return tenant.get("Secret", name);
}

describe.concurrent("owners", () => {
  test("a principal that is handed to another namespace gets new keys, and the former keytab dies", async () => {
    const former = await served(tenants.former, "svc-moved");
    await realm.kadmin(`setstr svc-moved krb-operator/namespace ${tenants.next.name}`);
    await realm.client.login(await served(tenants.next, "svc-moved"), "svc-moved");
    await expect(realm.client.login(former, "svc-moved")).rejects.toThrow(/Preauthentication failed/);
    expect(await kdcVersions(realm.server, "svc-moved")).toEqual([2]);
    await waitReason(await tenants.former.get("Principals", "svc-moved"), "PrincipalTaken");
    expect((await tenants.former.get("Secret", "svc-moved")).data).toEqual(former.data);
  });

  test("a new namespace of the same name gets the former keys only with a valid record, or if they were retained", async () => {
    const { reborn } = tenants;
    const [revoked, restored, retained] = await Promise.all([
      served(reborn, "svc-revoked"),
      served(reborn, "svc-restored"),
      served(reborn, "svc-retained", { deletionPolicy: "Retain" }),
    ]);
    await recreateNamespace(reborn);
    const { name, labels, annotations } = restored.metadata;
    await reborn.apply({ ...restored, metadata: { name, labels, annotations } });

    await realm.client.login(await served(reborn, "svc-revoked"), "svc-revoked");
    await expect(realm.client.login(revoked, "svc-revoked")).rejects.toThrow(/Preauthentication failed/);
    for (const before of [restored, retained]) {
      const { name } = before.metadata;
      expect((await served(reborn, name)).data).toEqual(before.data);
      await waitWarning(await reborn.get("Principals", name), "NamespaceRecreated", /keeps the keys.*rekey/);
    }
  });

  test("a few lines that stand for more pods than a namespace may have are refused, not expanded", async () => {
    const { former } = tenants;
    const hosts = { statefulSets: [{ name: "web", minReplicas: 1000, serviceName: "web" }] };
    const list = ["a", "b", "c", "d", "e"].map((name) => ({ name, hosts }));
    const pods = (number: number) =>
      former.apply(principals(`pods-${number}`, { name: "krb", namespace: realm.ns.name }, list));
    for (let number = 0; number < 10; number++) await waitReason(await pods(number), "NotGranted");
    expect((await waitReason(await pods(10), "QuotaExceeded")).status.totalPrincipalCount).toBe(5);
    await former.removeAndWait("Principals", "pods-0");
    await waitReason(await former.get("Principals", "pods-10"), "NotGranted");
    for (let number = 1; number <= 10; number++) await former.remove("Principals", `pods-${number}`);
  });

  test("maxPrincipals refuses a tenant's new names, revoked ones counted, and no other tenant's", async () => {
    const { limited } = tenants;
    const names = [1, 2, 3, 4, 5].map((number) => `limited-${number}`);
    const { status } = await waitReason(await ask(limited, "many", names), "QuotaExceeded");
    expect(status.problems.map(({ name }) => name)).toEqual(names.slice(3));
    expect(status.error).toContain("maxPrincipals");
    await realm.client.login(await limited.get("Secret", "many"), "limited-3");
    await served(tenants.next, "svc-unlimited");

    const after = await waitReason(await ask(limited, "many", names.slice(1, 4)), "QuotaExceeded");
    expect(after.status.problems.map(({ name }) => name)).toEqual(["limited-4"]);
    await waitReady(await ask(limited, "many", names.slice(0, 3)));
  });
});

test("a grant whose first component is a wildcard gets a warning, and a narrow one does not", async () => {
  expect((await realm.ns.get("KrbServer", "krb")).status.warnings).toBeUndefined();
  const grants = [{ namespaces: ["any"], principals: ["HTTP/*.{namespace}.svc", "*/*.{namespace}.svc"] }];
  const server = await changeServer(realm.ns, "krb", { grants });
  expect(server.status.warnings).toEqual([expect.stringMatching(/\*\/\*\.\{namespace\}\.svc.*superuser/)]);
  await waitWarning(server, "BroadGrant", /superuser/);
});
