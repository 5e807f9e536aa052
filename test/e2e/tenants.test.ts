import { beforeAll, describe, expect, test } from "vitest";
import { api } from "./support/api.ts";
import { waitWarning } from "./support/events.ts";
import { eventually } from "./support/eventually.ts";
import { REVOKED, WRONG_KEY } from "./support/kinit.ts";
import { principals } from "./support/manifests.ts";
import { createNamespace, type Namespace, recreateNamespace } from "./support/namespace.ts";
import { kdcVersions } from "./support/rotation.ts";
import { waitReady, waitReason } from "./support/status.ts";
import { createWorkbench, type Workbench } from "./support/workbench.ts";

let realm: Workbench;
let alpha: Namespace;
let beta: Namespace;
let selected: Namespace;
let reborn: Namespace;

beforeAll(async () => {
  [alpha, beta, selected, reborn] = await Promise.all(
    ["alpha", "beta", "selected", "reborn"].map((name) => createNamespace(name)),
  );
  const grants = [
    { namespaces: [alpha.name, beta.name, reborn.name], principals: ["*", "*/*", "*/*/*"] },
    { namespaceSelector: { matchLabels: { tenant: selected.name } }, principals: ["web/*.{namespace}.svc"] },
  ];
  realm = await createWorkbench("tenants", { grants });
});

const ask = (tenant: Namespace, name: string, list: Array<string | object>, spec: object = {}) =>
  tenant.apply(principals(name, { name: "krb", namespace: realm.ns.name }, list, spec));

const served = async (tenant: Namespace, name: string, spec: object = {}) => {
  await waitReady(await ask(tenant, name, [name], spec));
  return tenant.get("Secret", name);
};

describe.concurrent("tenants", () => {
  test("a grant gives only its names, and withdrawing it revokes them until it is back", async () => {
    const label = (tenant: string | null) =>
      api.patch("Namespace", selected.name, { metadata: { labels: { tenant } } });
    const name = `web/a.${selected.name}.svc`;
    const object = await waitReason(await ask(selected, "web", [name]), "NotGranted");
    expect(await realm.standing(name)).toBe("absent");

    await label(selected.name);
    await waitReady(object);
    const stored = await selected.get("Secret", "web");
    const others = [`web/a.${alpha.name}.svc`, `web/a/b.${selected.name}.svc`, "web"];
    const greedy = await waitReason(await ask(selected, "greedy", others), "NotGranted");
    expect(greedy.status.problems.map((problem: any) => problem.name)).toEqual(others);

    await label(null);
    await waitReason(object, "NotGranted");
    await expect(realm.client.login(stored, name)).rejects.toThrow(REVOKED);
    await label(selected.name);
    await waitReady(object);
    await realm.client.login(stored, name);
  });

  test("a hand-made principal is left as it is, until an administrator hands it over", async () => {
    const { client } = realm;
    const conf = await served(alpha, "conf");
    await realm.kadmin("addprinc -pw by-hand manual");
    const entry = async () =>
      (await realm.kadmin("getprinc manual", "getstrs manual")).split("Principal: ")[1];
    const before = await entry();
    expect(before).toContain("Key: vno 1");
    const object = await waitReason(await ask(alpha, "manual", ["manual"]), "PrincipalTaken");
    expect(await entry()).toBe(before);

    await realm.kadmin(`setstr manual krb-operator/namespace ${alpha.name}`);
    await waitReady(object);
    await client.login(await alpha.get("Secret", "manual"), "manual");
    await client.loginByPassword(conf, "manual", "by-hand");
  });

  test("a principal that is handed to another namespace gets new keys, and the former keytab dies", async () => {
    const former = await served(alpha, "svc-moved");
    await realm.kadmin(`setstr svc-moved krb-operator/namespace ${beta.name}`);
    await realm.client.login(await served(beta, "svc-moved"), "svc-moved");
    await expect(realm.client.login(former, "svc-moved")).rejects.toThrow(WRONG_KEY);
    expect(await kdcVersions(realm.server, "svc-moved")).toEqual([2]);
    await waitReason(await alpha.get("Principals", "svc-moved"), "PrincipalTaken");
    expect((await alpha.get("Secret", "svc-moved")).data).toEqual(former.data);
  });

  test("a new namespace of the same name gets the former keys only with a valid record, or if they were retained", async () => {
    const [revoked, restored, retained] = await Promise.all([
      served(reborn, "svc-revoked"),
      served(reborn, "svc-restored"),
      served(reborn, "svc-retained", { deletionPolicy: "Retain" }),
    ]);
    await recreateNamespace(reborn);
    const { name, labels, annotations } = restored.metadata;
    await reborn.apply({ ...restored, metadata: { name, labels, annotations } });

    await realm.client.login(await served(reborn, "svc-revoked"), "svc-revoked");
    await expect(realm.client.login(revoked, "svc-revoked")).rejects.toThrow(WRONG_KEY);
    for (const before of [restored, retained]) {
      const { name } = before.metadata;
      expect((await served(reborn, name)).data).toEqual(before.data);
      await waitWarning(await reborn.get("Principals", name), "NamespaceRecreated", /keeps the keys.*rekey/);
    }
  });

  test("the realm's own names are refused, whatever the grant", async () => {
    const pod = await realm.ns.get("Pod", "krb-0");
    const peers = `${pod.spec.subdomain}.${realm.ns.name}.svc.cluster.local`;
    const names = [
      "K/M",
      "krbtgt/EXAMPLE.COM",
      "krbtgt/EVIL",
      "kadmin/admin",
      "kiprop/x",
      "WELLKNOWN/ANONYMOUS",
    ];
    names.push(
      "admin/admin",
      "admin/admin@EXAMPLE.COM",
      "krb-operator/probe",
      `host/krb-0.${peers}`,
      `host/krb-replica-5.${peers}`,
    );
    const { status } = await waitReason(await ask(alpha, "reserved", names), "ReservedName");
    expect(status.problems.map((problem: any) => [problem.name, problem.reason])).toEqual(
      names.map((name) => [name, "ReservedName"]),
    );
    expect(await alpha.find("Secret", "reserved")).toBeUndefined();
  });

  test("no tenant's principal has kadmin rights, over others or over itself", async () => {
    await waitReady(await ask(alpha, "root", ["root/admin", "victim"]));
    const stored = await alpha.get("Secret", "root");
    for (const query of [
      "listprincs",
      "addprinc -randkey mine",
      "ktadd -k out victim",
      "ktadd -k out root/admin",
      "purgekeys -all root/admin",
    ]) {
      const { stdout, stderr } = await realm.client.attempt(
        'kadmin -p root/admin -k -t krb5.keytab -q "$1"',
        { secret: stored, args: [query] },
      );
      expect(stdout + stderr, query).toMatch(/requires .* privilege|Insufficient access|minimum life/i);
    }
    await realm.client.login(stored, "root/admin");
  });

  test("a principal that the KDC has lost goes back to its owner, not to the next who asks", async () => {
    const stored = await served(alpha, "lost");
    await waitReason(await ask(beta, "lost", ["lost"]), "PrincipalTaken");
    await realm.kadmin("delprinc -force lost");
    await eventually(() => realm.client.login(stored, "lost"));
    expect(await realm.kadmin("getstrs lost")).toContain(`krb-operator/namespace: ${alpha.name}`);
    expect(await beta.find("Secret", "lost")).toBeUndefined();
  });

  test("beside the server, its Secrets can be neither overwritten nor published", async () => {
    const { ns } = realm;
    const before = await ns.get("Secret", "krb-realm");
    const password = { valueFrom: { secretKeyRef: { name: "krb-admin", key: "krb5_pass" } } };
    const list = [
      { name: "over", secret: { name: "krb-realm" } },
      { name: "leak", password, secret: { type: "KeytabAndPassword" } },
    ];
    const { status } = await waitReason(await ns.apply(principals("inside", "krb", list)), "SecretNameTaken");
    expect(status.problems.map((problem: any) => problem.reason)).toEqual(["SecretNameTaken", "InvalidSpec"]);
    expect(await ns.get("Secret", "krb-realm")).toEqual(before);
    expect(await ns.find("Secret", "inside")).toBeUndefined();
  });
});
