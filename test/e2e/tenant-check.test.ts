import { afterAll, beforeAll, describe, expect, test } from "vitest";
import type { Site } from "./support/external-kdc.ts";
import { eventually } from "./support/eventually.ts";
import { kadminLocal } from "./support/exec.ts";
import { krbServer, principals } from "./support/manifests.ts";
import { createNamespace, type Namespace } from "./support/namespace.ts";
import { addExternalKdc, CORP, startSite } from "./support/sites.ts";
import { waitReady, waitStatus } from "./support/status.ts";
import { createTenant, type Tenant } from "./support/tenant.ts";

let home: Namespace;
let site: Site;
let tenant: Tenant;

const ALL_WORK = { code: 0, failed: 0, skipped: 0, problems: [] };
const NO_CONF = { secretTemplate: { krb5ConfKey: "" } };
const reasons = ({ problems }) =>
  problems.map(({ reason, principal }) => `${reason} ${principal}`).toSorted();

beforeAll(async () => {
  [home, site, tenant] = await Promise.all([
    createNamespace("tenant-home"),
    startSite("mit"),
    createTenant(),
  ]);
  const grants = [{ namespaces: [tenant.ns.name], principals: ["*"] }];
  await Promise.all([
    home.apply(krbServer("krb", { grants })).then((server) => waitReady(server)),
    addExternalKdc(home, site, { grants }),
  ]);
  const [krb, corp] = [{ name: "krb" }, CORP].map((ref) => ({ ...ref, namespace: home.name }));
  const objects = [
    principals("a", krb, ["web", "etl"]),
    principals("b", krb, ["web"], NO_CONF),
    principals("c", corp, ["worker", "cron"]),
    principals("d", corp, ["worker"], NO_CONF),
  ];
  await Promise.all(objects.map(async (object) => waitReady(await tenant.ns.apply(object))));
});

afterAll(() => tenant?.dispose());

describe("with only the role edit in their own namespace", () => {
  test("a tenant's keytabs log in at both kinds of server, and no pod stays", async () => {
    expect(await tenant.check()).toEqual({ ...ALL_WORK, passed: 6 });
    expect(await tenant.ns.list("Pod")).toEqual([]);
    expect(await home.logs("krb-0", "kdc")).toMatch(/ISSUE: .* etl@EXAMPLE.COM for krbtgt/);
  });

  test("a Secret that has no krb5.conf says why it cannot be tried alone at an ExternalKdc", async () => {
    expect(await tenant.check("b", "d")).toMatchObject({
      code: 3,
      passed: 1,
      problems: [
        {
          object: `Secret ${tenant.ns.name}/d`,
          reason: "NotChecked",
          message: expect.stringContaining("no krb5.conf"),
        },
      ],
    });
  });

  test("an image that cannot be pulled is named, and its pod is removed", async () => {
    expect(await tenant.check("a", "--image", "Not An Image")).toMatchObject({
      code: 3,
      problems: [{ reason: "NotChecked", message: expect.stringContaining("cannot pull Not An Image") }],
    });
    expect(await tenant.ns.list("Pod")).toEqual([]);
  });

  test("a wrong key is reported, and is tried once however many Secrets have it", async () => {
    // Otherwise the operator would repair it first.
    const suspend = async (kind: string, name: string) =>
      waitStatus(await home.patch(kind, name, { spec: { suspend: true } }), () => {});
    const [server] = await Promise.all([suspend("KrbServer", "krb"), suspend("ExternalKdc", "corp")]);
    await kadminLocal(server, "cpw -randkey -e aes256-cts-hmac-sha1-96:normal web");
    await site.remove("worker");
    await site.add("worker", "Another password 1");

    const result = await tenant.check();
    expect(result).toMatchObject({ code: 3, passed: 2, failed: 2 });
    expect(reasons(result)).toEqual([
      "KeyMismatch web",
      "KeyMismatch worker",
      "NotChecked web",
      "NotChecked worker",
    ]);
    expect((await site.entry("worker"))!.failedLogins).toBe(1);
    await eventually(async () =>
      expect((await home.logs("krb-0", "kdc")).match(/PREAUTH_FAILED: web@/g)).toHaveLength(1),
    );
    // A suspended server would keep its Principals, and so the namespace, from going.
    await Promise.all([home.removeAndWait("ExternalKdc", "corp"), home.removeAndWait("KrbServer", "krb")]);
  });
});
