import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { createHostOperator, type HostOperator } from "../faults/host-operator.ts";
import { api } from "../support/api.ts";
import { consistently, eventually } from "../support/eventually.ts";
import type { Site } from "../support/external-kdc.ts";
import { applyExternalKdc, askOfCorp, setAccountSecret } from "../support/external-server.ts";
import { krbServer, principals, secretText } from "../support/manifests.ts";
import { startMitSite } from "../support/mit-site.ts";
import { createNamespace, type Namespace } from "../support/namespace.ts";
import { OPERATOR, stopInstalledOperator } from "../support/operator.ts";
import { portForward } from "../support/port-forward.ts";
import { startSamba } from "../support/samba.ts";
import { waitReady, waitReason, waitStatus } from "../support/status.ts";

// What must hold for an ExternalKdc across a restart of the operator, and so cannot rest on its memory.

const flagsFor = (ns: Namespace) => [
  `--namespaces=${ns.name}`,
  "--resync-interval=1s",
  "--leader-elect=false",
];

/** The operator runs on the host here, which has no route to the domain controller. */
async function startForwardedSamba(): Promise<Site> {
  const samba = await startSamba();
  const { port } = await portForward(samba.container, 636);
  const activeDirectory = { ...samba.spec.activeDirectory, urls: [`ldaps://127.0.0.1:${port}`] };
  return { ...samba, spec: { ...samba.spec, activeDirectory } };
}

beforeAll(stopInstalledOperator);

describe.concurrent.each([
  ["an MIT KDC", startMitSite],
  ["Active Directory", startForwardedSamba],
])("with %s", (_, start) => {
  let site: Site;
  let ns: Namespace;
  let operator: HostOperator;
  const edit = (spec: object) => ns.patch("ExternalKdc", "corp", { spec });
  const restart = async () => (await operator.kill(), operator.start());
  const failedLogins = async () => (await site.entry(site.account))!.failedLogins;

  /** The operator's calls to the KDC since it started. */
  async function calls(operation: string): Promise<number> {
    const series = `external_kdc_duration_seconds_count{operation="${operation}",`;
    const lines = (await operator.metrics()).split("\n").filter((line) => line.includes(series));
    expect(lines).toHaveLength(2);
    return lines.reduce((sum, line) => sum + Number(line.split(" ")[1]), 0);
  }

  beforeAll(async () => {
    [site, ns] = await Promise.all([start(), createNamespace("external-restarts")]);
    operator = await createHostOperator(flagsFor(ns));
    operator.start();
    await waitReady(await applyExternalKdc(ns, site));
  });
  afterAll(() => operator.dispose());

  test.sequential("a revoked principal that nothing names is purged, through the list", async () => {
    await waitReady(await askOfCorp(ns, "gone"));
    await ns.removeAndWait("Principals", "gone");
    await eventually(async () => expect(await ns.find("Secret", "gone")).toBeUndefined());
    await restart();
    expect(await site.entry("gone")).toMatchObject({ enabled: false });
    await edit({ purgeAfter: "1s" });
    await eventually(async () => expect(await site.entry("gone")).toBeUndefined());
  });

  test.sequential("at rest the KDC gets only the inventories' reads, and no object is written", async () => {
    await waitReady(await askOfCorp(ns, "app"));
    await waitReady(await edit({ purgeAfter: "7d" }));
    const untilReads = async (more: number) => {
      const goal = (await calls("read")) + more;
      await eventually(async () => expect(await calls("read")).toBeGreaterThanOrEqual(goal));
    };
    const state = async () => [
      await Promise.all(["connect", "write", "login"].map(calls)),
      await Promise.all(["ExternalKdc", "ConfigMap", "StatefulSet", "Secret"].map((kind) => ns.list(kind))),
    ];
    await untilReads(2);
    const before = await state();
    await untilReads(5);
    expect(await state()).toEqual(before);
  });

  test.sequential("a wrong password is tried twice in all, and again once its Secret changes", async () => {
    const { name } = site.secrets[0].metadata;
    const password = secretText(await ns.get("Secret", name), "password");
    const server = await ns.get("ExternalKdc", "corp");
    const waitAttempts = (count: number) =>
      waitStatus(server, ({ status }) => expect(status.refusedCredentials?.attempts).toBe(count));
    await setAccountSecret(ns, site, "Not-the-passw0rd");
    await waitAttempts(1);
    await restart();
    await waitAttempts(2);
    await restart();
    await waitReason(await edit({ purgeAfter: "8d" }), "KdcAccessDenied");
    await waitReason(await askOfCorp(ns, "waiting"), "ServerNotReady");
    await consistently(async () => expect(await calls("connect")).toBe(0), 5000);
    expect(await failedLogins()).toBe(2);

    await ns.patch("Secret", name, { metadata: { annotations: { retry: "1" } } });
    await waitAttempts(1);
    expect(await failedLogins()).toBe(3);
    await setAccountSecret(ns, site, password);
    await waitReady(await ns.get("Principals", "waiting"));
  });
});

test("with roles that lack ExternalKdcs, the operator serves KrbServers and says why it serves no more", async () => {
  const ns = await createNamespace("old-roles");
  const rules = (
    await Promise.all(["principals", "servers"].map((role) => api.get("ClusterRole", `${OPERATOR}-${role}`)))
  )
    .flatMap((role) => role.rules)
    .map((rule) => ({
      ...rule,
      resources: rule.resources.filter((one: string) => !one.startsWith("externalkdcs")),
    }));
  const metadata = { name: "old" };
  await ns.apply({ kind: "ServiceAccount", metadata });
  await ns.apply({ kind: "Role", metadata, rules });
  await ns.apply({
    kind: "RoleBinding",
    metadata,
    roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "Role", ...metadata },
    subjects: [{ kind: "ServiceAccount", ...metadata }],
  });
  const operator = await createHostOperator(flagsFor(ns), [ns.name, "old"]);
  onTestFinished(() => operator.dispose());
  operator.start();
  await waitReady(await ns.apply(krbServer("krb")));
  await waitReady(await ns.apply(principals("app", "krb", ["app"])));
  expect(operator.log()).toContain("ExternalKdcs are not served, since the operator may not list them");
  await ns.removeAndWait("Principals", "app");
});
