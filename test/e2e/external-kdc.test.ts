import { randomBytes } from "node:crypto";
import { gunzipSync } from "node:zlib";
import { beforeAll, describe, expect, test } from "vitest";
import type { Manifest } from "./support/api.ts";
import { consistently, eventually } from "./support/eventually.ts";
import type { Site } from "./support/external-kdc.ts";
import { applyExternalKdc, askOfCorp, externalKdc, setAccountSecret } from "./support/external-server.ts";
import { GROUP, krbServer, secret, secretText } from "./support/manifests.ts";
import { startMitSite } from "./support/mit-site.ts";
import { createNamespace, type Namespace } from "./support/namespace.ts";
import { startSamba } from "./support/samba.ts";
import { waitReady, waitReason, waitStatus } from "./support/status.ts";

// The tests of one site follow one another, and the sites run side by side.
describe.concurrent.each([
  ["an MIT KDC", startMitSite],
  ["Active Directory", startSamba],
])("an ExternalKdc for %s", (_, start) => {
  let site: Site;
  let ns: Namespace;
  let server: Manifest;
  let app: Manifest;
  const edit = (spec: object) => ns.patch("ExternalKdc", "corp", { spec });
  const versionOf = async (kind: string, name: string) => (await ns.get(kind, name)).metadata.resourceVersion;

  beforeAll(async () => {
    [site, ns] = await Promise.all([start(), createNamespace("external")]);
    server = await applyExternalKdc(ns, site, { inheritedMetadata: { labels: { team: "a" } } });
    app = await askOfCorp(ns, "app");
  });

  test.sequential("becomes Ready, with objects that have its own label and not a KrbServer's", async () => {
    const { status } = await waitReady(server);
    await waitReady(app);
    expect(status.address).toBe(site.spec.mit?.adminServer ?? site.spec.activeDirectory.urls[0]);
    const kinds = ["Secret", "ConfigMap", "StatefulSet", "Pod"];
    const labelled = async (selector: string) =>
      (await Promise.all(kinds.map((kind) => ns.list(kind, selector))))
        .flat()
        .map(({ metadata }) => metadata.name);
    expect(await labelled(`${GROUP}/external-kdc=corp,team=a,!${GROUP}/kdc`)).toEqual([
      "corp-realm",
      "corp-krb5",
      "corp-principals",
      "corp-client",
      "corp-client-0",
    ]);
    const list = await ns.get("ConfigMap", "corp-principals");
    expect(list.data).toEqual({ format: "1", realmId: status.realmId });
    expect(gunzipSync(Buffer.from(list.binaryData["names.gz"], "base64")).toString()).toBe("app\n");
    // A second generation would mean that the API server stores something else than was rendered.
    expect((await ns.get("StatefulSet", "corp-client")).metadata.generation).toBe(1);
  });

  test.sequential("reports an outage, leaves Secrets as they are, and recovers", async () => {
    const before = await versionOf("Secret", "app");
    await site.stop();
    const late = await askOfCorp(ns, "late");
    await waitReason(server, "KdcUnreachable");
    await waitReason(late, "ServerNotReady");
    await site.start();
    for (const object of [server, late, app]) await waitReady(object);
    expect(await versionOf("Secret", "app")).toBe(before);
  });

  test.sequential("tries a wrong password once, revokes meanwhile, and takes the corrected one", async () => {
    const password = secretText(await ns.get("Secret", site.secrets[0].metadata.name), "password");
    await setAccountSecret(ns, site, "Not-the-passw0rd");
    const { status } = await waitReason(server, "KdcAccessDenied");
    expect(status.refusedCredentials.attempts).toBe(1);
    expect(status.error).toContain("kubectl annotate");
    await waitReason(await edit({ purgeAfter: "8d" }), "KdcAccessDenied");
    await ns.remove("Principals", "late");
    await eventually(async () => expect(await site.entry("late")).toMatchObject({ enabled: false }));
    const { failedLogins } = (await site.entry(site.account))!;
    // The second try is due after a minute, which a busy machine may have reached.
    const isSecondDue = Date.now() > Date.parse(status.refusedCredentials.lastTime) + 59_000;
    expect(isSecondDue ? [1, 2] : [1]).toContain(failedLogins);

    await setAccountSecret(ns, site, `\uFEFF${password}\r\n`);
    expect((await waitReady(server)).status.refusedCredentials).toBeUndefined();
  });

  test.sequential("replaces its pod when krb5.conf changes, also one that never started", async () => {
    const { uid } = (await ns.get("Pod", "corp-client-0")).metadata;
    await waitStatus(await edit({ image: "localhost/absent:1" }), ({ status }) =>
      expect(status.error).toContain("cannot pull"),
    );
    await waitReady(await edit({ image: null, clientConfig: { libdefaults: { forwardable: "true" } } }));
    expect((await ns.get("Pod", "corp-client-0")).metadata.uid).not.toBe(uid);
    expect((await ns.get("ConfigMap", "corp-krb5")).data["krb5.conf"]).toContain("forwardable = true");
  });

  test.sequential("connects with a new password, and changes nothing while it is suspended", async () => {
    await waitStatus(await edit({ suspend: true }), ({ status }) =>
      expect(status.conditions).toMatchObject([{ status: "True", reason: "Suspended" }]),
    );
    await site.setPassword(site.account, "An0ther-long-password");
    await setAccountSecret(ns, site, "An0ther-long-password");
    const waiting = await askOfCorp(ns, "waiting");
    await waitReason(waiting, "ServerNotReady");
    expect(await site.entry("waiting")).toBeUndefined();
    await waitReady(await edit({ suspend: false }));
    await waitReady(waiting);
  });

  test.sequential(
    "deletes nothing in the KDC, and keeps its identity unless the policy is Delete",
    async () => {
      const { spec, status } = await ns.get("ExternalKdc", "corp");
      const before = [await site.entry("app"), await versionOf("Secret", "app")];
      await ns.removeAndWait("ExternalKdc", "corp", { propagationPolicy: "Foreground" });
      const again = await ns.apply(externalKdc("corp", { ...spec, deletionPolicy: "Delete" }));
      expect((await waitReady(again)).status.realmId).toBe(status.realmId);
      await waitReady(app);

      await ns.removeAndWait("ExternalKdc", "corp");
      expect(await ns.find("Secret", "corp-realm")).toBeUndefined();
      expect(await ns.find("ConfigMap", "corp-principals")).toBeUndefined();
      await eventually(async () => expect(await ns.find("Pod", "corp-client-0")).toBeUndefined());
      expect([await site.entry("app"), await versionOf("Secret", "app")]).toEqual(before);
    },
  );
});

const MIT = { adminServer: "kdc.invalid", adminPrincipal: "k8s/admin" };
const PASSWORD = { passwordSecretRef: { name: "absent", key: "password" } };
const AD = { urls: ["ldaps://dc.invalid"], bindSecretRef: { name: "absent" }, organizationalUnit: "OU=k8s" };
const BASE = { realm: "CORP.EXAMPLE", kdcs: ["kdc.invalid"] };
const UNCONNECTED = { ...BASE, mit: { ...MIT, ...PASSWORD } };

describe.concurrent("a KrbServer and an ExternalKdc of one name", () => {
  const shared = (ns: Namespace) =>
    Promise.all([ns.get("ConfigMap", "one-krb5"), ns.find("Secret", "one-realm")]);

  test.each([
    ["made", {}],
    ["given", { realmSecretRef: { name: "seed" } }],
  ])("the later ExternalKdc stalls, when the KrbServer's realm Secret is %s", async (_, spec) => {
    const ns = await createNamespace("one-name");
    await ns.apply(secret("seed", { seed: randomBytes(32) }));
    await ns.apply(krbServer("one", { storage: { type: "Ephemeral" }, ...spec }));
    const before = await eventually(() => shared(ns));
    const later = await ns.apply(externalKdc("one", { ...UNCONNECTED, deletionPolicy: "Delete" }));
    expect((await waitReason(later, "NameTaken")).status.error).toMatch(
      /belongs to the KrbServer one\. .* give this ExternalKdc another name/,
    );
    await ns.removeAndWait("ExternalKdc", "one");
    await consistently(async () => expect(await shared(ns)).toEqual(before), 500);
    await ns.dispose();
  });

  test("the later KrbServer stalls", async () => {
    const ns = await createNamespace("one-name");
    await waitReason(await ns.apply(externalKdc("one", UNCONNECTED)), "CredentialsNotFound");
    const before = await shared(ns);
    const later = await ns.apply(krbServer("one", { deletionPolicy: "Delete" }));
    expect((await waitReason(later, "NameTaken")).status.error).toMatch(
      /belongs to the ExternalKdc one\. .* give this KrbServer another name/,
    );
    await ns.removeAndWait("KrbServer", "one");
    await consistently(async () => expect(await shared(ns)).toEqual(before), 500);
    await ns.dispose();
  });
});

describe("the CRD", () => {
  let ns: Namespace;
  beforeAll(async () => {
    ns = await createNamespace("external-crd");
    await ns.apply(externalKdc("stored", { ...UNCONNECTED, suspend: true }));
  });

  test.each([
    ["new", BASE, "must have either mit or activeDirectory"],
    ["new", { ...UNCONNECTED, activeDirectory: AD }, "must have either mit or activeDirectory"],
    ["new", { ...BASE, mit: MIT }, "must have either passwordSecretRef or keytabSecretRef"],
    ["new", { ...UNCONNECTED, kdcs: [] }, "spec.kdcs"],
    ["new", { ...BASE, mit: { ...MIT, ...PASSWORD, adminPrincipal: "-x y" } }, "such as k8s/admin"],
    ["new", { ...BASE, activeDirectory: { ...AD, urls: ["ldap://dc.invalid"] } }, "ldaps:// and a host"],
    ["new", { ...BASE, activeDirectory: AD, encryptionTypes: ["aes256-cts-hmac-sha384-192"] }, "only SHA-1"],
    ["stored", { ...UNCONNECTED, realm: "OTHER.EXAMPLE" }, "immutable"],
    ["stored", { ...BASE, activeDirectory: AD }, "the choice of mit or activeDirectory is immutable"],
  ])("refuses a %s object with %j", async (name, spec, message) => {
    await expect(ns.apply(externalKdc(name, spec), { dryRun: true })).rejects.toThrow(message);
  });
});
