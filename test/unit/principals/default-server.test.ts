import { Effect } from "effect";
import { expect, test } from "vitest";
import { problemsOf } from "../../../src/cli/check/plan.ts";
import { defaultTimeout } from "../../../src/cli/rotate/principals.ts";
import { serverOf } from "../../../src/cli/status/report.ts";
import { brokenInvariants } from "../../e2e/support/invariants.ts";
import { GROUP, principals } from "../../e2e/support/manifests.ts";
import { FakeCluster } from "../support/fake-cluster.ts";
import { memoryKdc } from "../support/memory-external-kdc.ts";
import { startOperator } from "../support/operator.ts";
import { START } from "../support/runtime.ts";

const GRANTS = { grants: [{ namespaces: ["team"], principals: ["*"] }] };
const APP = "team/app";

const unnamed = (list = ["app"], name = "app", spec: object = {}) => ({
  ...principals(name, "", list, spec),
  metadata: { name },
});

/** The servers auth/one and auth/two, which grant `team` everything, and auth/closed, which grants nothing. */
async function start(defaultServer: string | undefined) {
  const cluster = new FakeCluster();
  const kdcs = { one: memoryKdc("managed"), two: memoryKdc("managed"), closed: memoryKdc("managed") };
  let operator = await startOperator(cluster, START, { defaultServer });
  async function addServers() {
    for (const [name, kdc] of Object.entries(kdcs))
      await operator.addServer(name === "closed" ? {} : GRANTS, { name, kdc });
  }
  await addServers();
  return {
    cluster,
    kdcs,
    operator: () => operator,
    apply: (...manifests: object[]) => operator.apply("team", ...manifests),
    object: () => cluster.get("Principals", APP),
    data: () => cluster.get("Secret", APP)?.data,
    reason: (object = APP) => operator.reason(object),
    logsInAt: (server: keyof typeof kdcs) => kdcs[server].logsIn("app", operator.keytab(APP, "app")),
    /** `meanwhile` runs while no operator does. */
    restart: async (defaultServer: string | undefined, meanwhile = () => {}) => {
      const now = operator.now();
      await operator.stop();
      cluster.now = () => now;
      meanwhile();
      operator = await startOperator(cluster, now, { defaultServer });
      await addServers();
      await operator.advance("61 seconds");
    },
    loseStatus: () => void cluster.api("Principals").put("app", { status: null }, "team"),
  };
}

test("an object that names no server gets the default one, under its grants", async () => {
  const { apply, operator, object, reason, logsInAt, cluster } = await start("auth/one");
  await apply(unnamed(), principals("named", { namespace: "auth", name: "two" }, ["named"]));
  await operator().apply("stranger", unnamed(["stranger"]));
  expect(object().status).toMatchObject({ processed: true, server: "auth/one", boundServer: "auth/one" });
  expect(logsInAt("one")).toBe(true);
  expect(operator().status("team/named")).toMatchObject({ processed: true, server: "auth/two" });
  expect(operator().status("team/named").boundServer).toBeUndefined();
  expect(reason("stranger/app")).toBe("NotGranted");

  const writes = cluster.writes();
  await operator().advance("2 minutes");
  expect(cluster.writes()).toBe(writes);
});

test("the default may be an ExternalKdc, and the commands find it without the flag", async () => {
  const operator = await startOperator(new FakeCluster(), START, { defaultServer: "ExternalKdc/auth/krb" });
  const server = await operator.addServer(GRANTS, { kind: "mit" });
  await operator.apply("team", unnamed(["app"], "app", { rotation: { propagationDelay: "1h" } }));
  expect(server.logsIn(APP, "app")).toBe(true);
  const object = operator.cluster.get("Principals", APP);
  expect(serverOf(object)).toBe("ExternalKdc/auth/krb");
  expect(defaultTimeout(object)).toBeGreaterThan(2 * 3600_000);
  expect(problemsOf(object, new Set())).toMatchObject([{ reason: "SecretMissing" }]);
});

test("without a default, the error names all three remedies", async () => {
  const { apply, object, reason } = await start(undefined);
  await apply(unnamed());
  expect(reason()).toBe("InvalidSpec");
  expect(object().status.error).toMatch(/no server is named.*serverRef.*label.*--default-server/);
});

const DEFAULTS = [undefined, "auth/two", "auth/closed", "auth/typo"];

test.for(DEFAULTS.flatMap((next) => ["status", "Secret"].map((lost) => ({ next, lost }))))(
  "an object stays with its server when the default becomes $next and its $lost is lost",
  async ({ next, lost }) => {
    const { apply, restart, data, object, logsInAt, kdcs, cluster, loseStatus } = await start("auth/one");
    await apply(unnamed());
    const before = data();
    await restart(next, () => {
      if (lost === "status") loseStatus();
      else cluster.delete("Secret", APP);
    });
    expect(object().status).toMatchObject({ processed: true, server: "auth/one", boundServer: "auth/one" });
    expect([data(), logsInAt("one"), kdcs.two.entries.has("app")]).toEqual([before, true, false]);

    await apply(unnamed(["other"]));
    expect(kdcs.one.entries.get("app")!.enabled).toBe(false);
  },
);

test.for([
  ["auth/typo", "ServerNotFound"],
  ["auth/closed", "NotGranted"],
])("an object that got nothing from %s follows the corrected default", async ([wrong, why]) => {
  const { apply, restart, reason, logsInAt, object } = await start(wrong);
  await apply(unnamed());
  expect([reason(), serverOf(object())]).toEqual([why, wrong]);
  await restart("auth/one");
  expect(logsInAt("one")).toBe(true);
});

test("each status on the way to the server that the Secret names is a whole one", async () => {
  const { apply, restart, cluster, loseStatus, object } = await start("auth/one");
  await apply(unnamed());
  const statuses: string[][] = [];
  await restart("auth/typo", () => {
    loseStatus();
    cluster.api("Principals").after = () =>
      Effect.sync(() => {
        if (object().status) statuses.push(brokenInvariants(object()));
      });
  });
  expect([statuses.length > 1, statuses.flat()]).toEqual([true, []]);
});

test("a Secret that is restored after its object still binds it", async () => {
  const { apply, restart, cluster, loseStatus, reason, logsInAt, data } = await start("auth/one");
  await apply(unnamed());
  const { metadata, data: before } = cluster.get("Secret", APP);
  await restart("auth/typo", () => (loseStatus(), cluster.delete("Secret", APP)));
  expect(reason()).toBe("ServerNotFound");
  const { name, labels, annotations } = metadata;
  await apply({ kind: "Secret", metadata: { name, labels, annotations }, data: before });
  expect([reason(), data(), logsInAt("one")]).toEqual(["Published", before, true]);
});

test("naming a server moves an object, and taking the name away does not", async () => {
  const { apply, logsInAt, kdcs, data, object } = await start("auth/one");
  await apply(unnamed());
  await apply(principals("app", { namespace: "auth", name: "two" }, ["app"]));
  expect([logsInAt("two"), kdcs.one.entries.get("app")!.enabled]).toEqual([true, false]);
  const before = data();
  await apply(unnamed());
  expect(object().status).toMatchObject({ processed: true, boundServer: "auth/two" });
  expect([data(), logsInAt("two")]).toEqual([before, true]);
});

test("taking the name away does not undo a move that left one Secret at the old server", async () => {
  const operator = await startOperator(new FakeCluster(), START, { defaultServer: "auth/one" });
  const one = await operator.addServer(GRANTS, { name: "one" });
  const two = await operator.addServer(
    { grants: [{ namespaces: ["team"], principals: ["app"] }] },
    { name: "two" },
  );
  const list = ["app", { name: "etl", secret: { name: "etl" } }];
  for (const { ref } of [one, two]) await operator.apply("team", principals("app", ref, list));
  await operator.apply("team", unnamed(list));
  expect([operator.status(APP).boundServer, two.logsIn(APP, "app")]).toEqual(["auth/two", true]);
});

test("without a default, taking the name away is still an error that loses nothing", async () => {
  const { apply, logsInAt, reason } = await start(undefined);
  await apply(principals("app", { namespace: "auth", name: "one" }, ["app"]));
  await apply(unnamed());
  expect([reason(), logsInAt("one")]).toEqual(["InvalidSpec", true]);
});

test("a spec that is invalid for a while stays bound", async () => {
  const { apply, restart, reason, logsInAt } = await start("auth/one");
  await apply(unnamed());
  await apply(unnamed(["app"], "app", { secretTemplate: { labels: { [`${GROUP}/a`]: "b" } } }));
  await restart("auth/two");
  expect(reason()).toBe("InvalidSpec");
  await apply(unnamed());
  expect([reason(), logsInAt("one")]).toEqual(["Published", true]);
});

test("deleting a bound object revokes at its own server, and a new one gets the new default", async () => {
  const { apply, restart, operator, kdcs, logsInAt } = await start("auth/one");
  await apply(unnamed());
  await restart("auth/two");
  await operator().remove("Principals", APP);
  expect(kdcs.one.entries.get("app")!.enabled).toBe(false);
  await apply(unnamed());
  expect(logsInAt("two")).toBe(true);
});

test("an object that finds its retained Secret asks nothing of a new default that is ready to serve it", async () => {
  const { apply, restart, operator, kdcs, data, logsInAt } = await start("auth/one");
  await apply(unnamed(["app"], "app", { deletionPolicy: "Retain" }));
  const before = data();
  await operator().remove("Principals", APP);
  await restart("auth/two");
  await apply(unnamed());
  expect(operator().status(APP)).toMatchObject({ processed: true, server: "auth/one" });
  expect([data(), logsInAt("one"), kdcs.two.entries.has("app")]).toEqual([before, true, false]);
});
