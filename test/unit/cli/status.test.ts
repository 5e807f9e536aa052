import { Effect } from "effect";
import { expect, test } from "vitest";
import { defaultTimeout } from "../../../src/cli/rotate/principals.ts";
import { pendingReasonOf } from "../../../src/cli/rotate/request.ts";
import { reportOf, serverOf } from "../../../src/cli/status/report.ts";
import { readServers } from "../../../src/cli/status/servers.ts";
import { treeOf } from "../../../src/cli/status/tree.ts";
import { principals } from "../../e2e/support/manifests.ts";
import { apiError } from "../runtime/fake-api.ts";
import { startOperator, startRealm } from "../support/operator.ts";

/** A KrbServer and an ExternalKdc that are both called auth/krb, with one Principals each. */
async function startBoth() {
  const operator = await startOperator();
  const own = await operator.addServer();
  const external = await operator.addServer({}, { kind: "activeDirectory", seed: "other" });
  await operator.apply("auth", principals("own", own.ref, ["a"]), principals("guest", external.ref, ["b"]));
  const { cluster } = operator;
  const report = () => {
    const all = (kind: string) => [...cluster.api(kind).objects.values()];
    const servers = readServers({ namespace: "auth", names: [] }, all("Principals").map(serverOf));
    return reportOf(Effect.runSync(Effect.provide(servers, cluster.layer)), all("Principals"), all("Secret"));
  };
  return { ...operator, report };
}

test("status keeps a KrbServer and an ExternalKdc of one name apart", async () => {
  const { cluster, report } = await startBoth();
  const conditions = [{ type: "Ready", status: "True" }];
  const status = { observedGeneration: 1, conditions, address: "ldaps://dc1" };
  cluster.api("ExternalKdc").put("krb", { status }, "auth");
  const [own, external] = report().servers;
  expect(own).toMatchObject({ kind: "KrbServer", name: "krb", replicas: 0, principals: [{ name: "own" }] });
  expect(external).toMatchObject({ kind: "ExternalKdc", namespace: "auth", type: "activeDirectory" });
  expect(treeOf({ servers: [external], retainedSecrets: [] })).toEqual([
    "ExternalKdc auth/krb  Ready  EXAMPLE.COM  Active Directory at ldaps://dc1",
    "└─ Principals auth/guest  Ready",
    "   └─ Secret guest",
    "      └─ b   version 1   aes256-cts-hmac-sha1-96   krb5.keytab",
  ]);
});

test.for([
  [404, "Missing"],
  [403, "Unknown"],
] as const)("status goes on where the API answers %i for ExternalKdcs", async ([code, state]) => {
  const { cluster, report } = await startBoth();
  const api = cluster.api("ExternalKdc");
  api.objects.clear();
  // The real client turns the 404 of a get into undefined.
  api.before = (verb) => (code === 404 && verb === "get" ? Effect.void : apiError(code));
  expect(report().servers).toMatchObject([
    { kind: "KrbServer", realm: "EXAMPLE.COM" },
    { kind: "ExternalKdc", state, principals: [{ name: "guest", state: "Ready" }] },
  ]);
});

test("an object whose spec has become invalid stays under the ExternalKdc of its status", () => {
  const status = { server: "auth/krb", serverKind: "ExternalKdc" };
  expect(serverOf({ metadata: { name: "app" }, spec: { list: 1 }, status })).toBe("ExternalKdc/auth/krb");
});

test.for([
  ["mit", 2],
  ["activeDirectory", 1],
] as const)("on %s, rotate --wait lasts through %i waits of the server's delay", async ([kind, waits]) => {
  const operator = await startRealm({ defaults: { rotation: { propagationDelay: "8m" } } }, kind);
  await operator.apply("auth", principals("app", operator.server.ref, ["app"]));
  const object = () => operator.cluster.get("Principals", "auth/app");
  const timeout = defaultTimeout(object());
  await operator.annotate("auth/app", "rotate", "now");
  for (let wait = 0; wait < waits; wait++) {
    expect(pendingReasonOf(object(), "rotate")).toContain("The KDC switches at");
    await operator.advance("481 seconds");
  }
  expect(pendingReasonOf(object(), "rotate")).toBeUndefined();
  expect(timeout).toBeGreaterThan(waits * 481_000);
});

test("rotate --wait says what holds up a switch", async () => {
  const operator = await startRealm({}, "activeDirectory");
  await operator.apply("auth", principals("app", operator.server.ref, ["app"]));
  await operator.annotate("auth/app", "rotate", "now");
  await operator.server.setState({ _tag: "Unavailable", cause: "no domain controller answers" });
  await operator.advance("31 seconds");
  expect(pendingReasonOf(operator.cluster.get("Principals", "auth/app"), "rotate")).toMatch(
    /ServerNotReady: .*no domain controller answers/,
  );
});

test("status shows a realm's keys, what a rekey has left, its failover and its backups", async () => {
  const { cluster, report } = await startBoth();
  const exposed = { count: 2, principals: [{ name: "evil\u001b[2J", kind: "HandMade" }] };
  const status = {
    rotation: { phase: "Idle", lastTime: "MONDAY", exposed },
    failover: { message: "The primary is down." },
    backup: { lastSuccessTime: "TUESDAY", message: "The bucket is gone." },
  };
  cluster.api("KrbServer").put("krb", { status }, "auth");
  expect(
    treeOf(report())
      .slice(2, 8)
      .map((line) => line.replace(/ +/g, " ")),
  ).toEqual([
    "├─ ! Failover: The primary is down.",
    "├─ Realm keys rotated MONDAY",
    "├─ ! Backup last TUESDAY The bucket is gone.",
    "├─ ! Still have a key from before the realm's rekey",
    "│ ├─ evil?[2J change its key with kadmin, or delete it",
    "│ └─ and 1 more",
  ]);
});
