import { describe, expect, test } from "vitest";
import { KdcError } from "../../../src/backends/external/admin-client.ts";
import { encodeList } from "../../../src/controllers/external-kdc/objects/list-format.ts";
import { DOWN, startControllers, startServer } from "./operator.ts";

const KINDS = ["mit", "activeDirectory"] as const;

const gapsOf = ({ attempts }, from: number): number[] =>
  attempts.slice(from + 1).map(({ at }, index) => Math.round((at - attempts[from + index].at) / 1000));

describe.each(KINDS)("with %s", (kind) => {
  test("at rest nothing is written, and no connection or login is made", async () => {
    const op = await startServer(kind);
    await op.ask("app");
    expect([op.reason(), op.reason("app", "Principals")]).toEqual(["Ready", "Published"]);
    const counts = () => [op.cluster.writes(), op.site.attempts.length, op.site.logins.length];
    const before = counts();
    await op.advance("2 minutes");
    expect(counts()).toEqual(before);
  });

  test("a wrong password is tried twice, whatever else happens, until its Secret changes", async () => {
    let op = await startServer(kind, { password: "wrong" });
    const { site } = op;
    await op.ask("app");
    await op.advance("20 seconds");
    op = await op.restart();
    await op.setSpec({ kdcs: ["other.example.com"] });
    await op.advance("39 seconds");
    expect([op.reason(), site.attempts.length]).toEqual(["KdcAccessDenied", 1]);
    await op.advance("2 seconds");
    expect(op.status().refusedCredentials.attempts).toBe(2);

    await op.setSpec({ suspend: true });
    await op.setSpec();
    await op.setPod(true);
    op = await op.restart();
    await op.advance("6 minutes");
    expect(site.attempts).toHaveLength(2);
    expect(op.status().error).toMatch(
      /not tried again until the Secret changes.*annotate --overwrite secret admin/,
    );

    site.password = "wrong";
    await op.patch("Secret", "admin", { metadata: { annotations: { retry: "1" } } });
    expect([op.reason(), op.reason("app", "Principals")]).toEqual(["Ready", "Published"]);
    expect(op.status().refusedCredentials).toBeUndefined();
  });

  test("revocations go on over the old connection while a changed password fails", async () => {
    const op = await startServer(kind);
    await op.ask("app");
    await op.setPassword("wrong");
    await op.ask("new");
    await op.remove("Principals", "app");
    expect([op.reason(), op.reason("new", "Principals")]).toEqual(["KdcAccessDenied", "ServerNotReady"]);
    expect([...op.site.accounts]).toMatchObject([["app", { enabled: false }]]);
    await op.setPassword("right");
    expect([op.reason(), op.reason("new", "Principals"), op.site.open.size]).toEqual([
      "Ready",
      "Published",
      1,
    ]);
  });
});

test("another account in the spec is tried at once", async () => {
  const op = await startServer("mit", { password: "wrong" });
  op.site.password = "wrong";
  await op.setSpec({ mit: { ...op.get("ExternalKdc", "corp").spec.mit, adminPrincipal: "k8s/other" } });
  expect(op.reason()).toBe("Ready");
});

test("a password that a call finds wrong counts as its first try", async () => {
  const op = await startServer();
  op.site.error = new KdcError("KdcAccessDenied", "The password is wrong.", true);
  await op.ask("app");
  await op.advance("6 minutes");
  expect([op.site.attempts.length, op.status().refusedCredentials.attempts]).toEqual([2, 2]);
});

test("a dropped connection is opened again, to the same address, and no status shows it", async () => {
  const op = await startServer();
  await op.advance("15 seconds");
  const seen = op.cluster.api("ExternalKdc").history.length;
  op.site.drop();
  await op.ask("app");
  expect(op.site.attempts.map(({ preferredUrl }) => preferredUrl)).toEqual([undefined, "ldaps://second"]);
  expect(op.cluster.api("ExternalKdc").history).toHaveLength(seen);
  const reasons = op.cluster
    .api("Principals")
    .history.map(({ object }) => object.status?.conditions[0].reason);
  expect(reasons.filter(Boolean)).toEqual(["Published"]);
});

test("a write whose answer is lost takes effect once", async () => {
  const op = await startServer();
  op.site.losesAnswer = true;
  await op.ask("app");
  expect([op.reason("app", "Principals"), op.site.attempts.length]).toEqual(["Published", 2]);
  expect(op.site.accounts.get("app")).toMatchObject({ version: 1, enabled: true });
});

test("a start that requestsPerSecond makes longer than a pass still ends", async () => {
  let op = await startServer();
  const names = Array.from({ length: 400 }, (_, at) => `name-${at}`);
  await op.patch("ConfigMap", "corp-principals", encodeList(op.status().realmId, names));
  await op.setSpec({ requestsPerSecond: 1 });
  op = await op.restart();
  await op.ask("app");
  await op.advance("390 seconds");
  expect(op.site.accounts.size).toBe(0);
  await op.advance("20 seconds");
  expect(op.reason("app", "Principals")).toBe("Published");
});

test("an outage at rest is noticed, retried with backoff, and ends within 30 s of the KDC's return", async () => {
  const op = await startServer();
  await op.ask("app");
  op.site.error = DOWN;
  for (let step = 0; step < 8; step++) await op.advance("20 seconds");
  expect([op.reason(), op.reason("app", "Principals")]).toEqual(["KdcUnreachable", "ServerNotReady"]);
  expect(gapsOf(op.site, 1)).toEqual([2, 4, 8, 16, 30, 30, 30]);
  op.site.error = undefined;
  await op.advance("30 seconds");
  expect([op.reason(), op.reason("app", "Principals")]).toEqual(["Ready", "Published"]);
});

test("a locked account is tried every five minutes", async () => {
  const op = await startServer();
  op.site.error = new KdcError("KdcAccessDenied", "The account is locked.");
  for (let step = 0; step < 2; step++) await op.advance("400 seconds");
  expect(gapsOf(op.site, 1).map((gap) => Math.floor(gap / 60))).toEqual([5, 5]);
  expect([op.reason(), op.status().refusedCredentials]).toEqual(["KdcAccessDenied", undefined]);
});

test("connections that open and then fail each call cause no busy loop", async () => {
  const op = await startServer();
  op.site.callError = new KdcError("KdcRefused", "The server is unwilling.");
  await op.ask("app");
  await op.advance("100 seconds");
  expect(op.reason()).toBe("KdcRefused");
  expect(op.site.attempts.length).toBeLessThan(12);
  op.site.callError = undefined;
  await op.advance("30 seconds");
  expect([op.reason(), op.reason("app", "Principals")]).toEqual(["Ready", "Published"]);
});

test("a principal that may no longer be read is reported, and the others are served", async () => {
  const op = await startServer("mit");
  await op.ask("app");
  op.site.unreadable.add("app");
  await op.advance("61 seconds");
  await op.ask("new");
  expect([op.reason(), op.reason("new", "Principals")]).toEqual(["KdcAccessDenied", "Published"]);
  expect(op.status().error).toContain("its principal app: no right");
});

describe("the pod", () => {
  test("is not needed to write to Active Directory, and logins follow as soon as it is ready", async () => {
    const op = await startControllers("activeDirectory");
    await op.setPassword("right");
    await op.setSpec();
    await op.ask("app");
    expect([op.reason(), op.site.accounts.has("app")]).toEqual(["PodNotReady", true]);
    expect(op.get("Principals", "app").status.error).toContain("the pod corp-client-0 is not ready");
    await op.advance("1 second");
    await op.setPod(true);
    expect([op.reason(), op.reason("app", "Principals")]).toEqual(["Ready", "Published"]);
  });

  test.each(KINDS)("is never used with %s unless our StatefulSet controls it", async (kind) => {
    const op = await startServer(kind);
    await op.patch("Pod", "corp-client-0", {
      metadata: { ownerReferences: [{ controller: true, uid: "other" }] },
    });
    await op.ask("app");
    expect([op.reason(), op.reason("app", "Principals")]).toEqual(["PodNotReady", "ServerNotReady"]);
    expect(op.site.logins).not.toContain("app");
    expect(op.site.open.size).toBe(kind === "mit" ? 0 : 1);
  });

  test("must reach a KDC of spec.kdcs, which is asked only until it has answered", async () => {
    const op = await startControllers("activeDirectory");
    const answer = op.site.probe;
    op.site.probe = { _tag: "Unreachable", words: "Cannot contact any KDC" };
    await op.setPassword("right");
    await op.setSpec();
    await op.setPod(true);
    expect(op.status().error).toContain("No KDC of spec.kdcs answers: Cannot contact any KDC");
    op.site.probe = answer;
    await op.advance("2 seconds");
    expect(op.reason()).toBe("Ready");
    await op.advance("5 minutes");
    expect(op.site.logins).toHaveLength(2);
  });
});
