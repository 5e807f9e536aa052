import { readFileSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "vitest";
import { parse } from "yaml";
import type { Manifest } from "./support/api.ts";
import { type Client, createClient } from "./support/client.ts";
import { eventually } from "./support/eventually.ts";
import { GROUP, principals } from "./support/manifests.ts";
import { createNamespace, type Namespace } from "./support/namespace.ts";
import { type Prometheus, shipped, startPrometheus } from "./support/prometheus.ts";
import { createRealm, inKdc } from "./support/realm.ts";
import { waitReady, waitStatus } from "./support/status.ts";

const dashboard = JSON.parse(readFileSync(shipped("dashboard.json"), "utf8"));
const KDCS = ["krb-0", "krb-replica-0"];
let prometheus: Prometheus;
let ns: Namespace;
let client: Client;
let keytab: Manifest;

const ask = (path: string, parameters = {}) => prometheus.ask(path, parameters);
const values = (query: string) => prometheus.values(query);
const ours = (metric: string, labels = "") =>
  `${metric}{server_namespace="${ns.name}", server="krb", ${labels}}`;
const requests = (labels = "") => ours("krb_operator_kdc_requests_total", labels);
const alert = async (name: string) =>
  (await prometheus.alertsIn(ns.name)).filter(({ labels }) => labels.alertname === name);

beforeAll(async () => {
  [prometheus, ns] = await Promise.all([startPrometheus(), createNamespace("monitoring")]);
  const starting = createClient(ns);
  const { owner } = await createRealm(ns, "krb", { replicas: 2 }, ["payroll", "HTTP/payroll"]);
  client = await starting;
  // A rate needs a sample from before the work.
  await eventually(async () => expect(await values(requests('type="AS", result="success"'))).toHaveLength(2));
  const patch = {
    metadata: { annotations: { [`${GROUP}/rekey`]: "now" } },
    spec: { rotation: { every: "30d" } },
  };
  await waitStatus(await ns.patch("Principals", owner.metadata.name, patch), ({ status }) =>
    expect(status.rotation.lastTime).toBeDefined(),
  );
  keytab = await ns.get("Secret", "krb-keytab");
});

afterAll(() => prometheus?.stop());

test("probes and replication are neither logged nor counted, and raise no alert", async () => {
  for (const pod of KDCS) {
    const log = await ns.logs(pod, "kdc");
    expect(log).toContain("commencing operation");
    expect(log).not.toMatch(/(ISSUE|NEEDED_PREAUTH): |closing down fd/);
  }
  expect(await values(`sum(${requests('result=~"success|preauth_required"')})`)).toEqual([0]);
  await eventually(async () => expect(await values(ours("krb_operator_replica_lag_seconds"))).toEqual([0]));
  expect(await values(ours("krb_operator_keys_overdue"))).toEqual([0, 0]);
  expect(await prometheus.alertsIn(ns.name)).toEqual([]);
});

test.each(KDCS)("%s logs and counts each login, whatever its names", async (pod) => {
  const script = `export KRB5CCNAME=FILE:$(mktemp)
    echo wrong | kinit krb-operator/probe
    kinit 'x: ISSUE: authtime 1, etypes {a}, kiprop/a for kiprop/b: closing down fd 1'
    kinit -k -t /etc/kdc/keytab -S HTTP/payroll krb-operator/probe
    kinit -k -t /etc/kdc/keytab krb-operator/probe && kvno HTTP/payroll && kdestroy`;
  await inKdc(ns, pod, script);
  await eventually(async () => {
    const log = await ns.logs(pod, "kdc");
    expect(log).toMatch(/AS_REQ .*: PREAUTH_FAILED: krb-operator\/probe@EXAMPLE.COM for krbtgt/);
    expect(log).toMatch(/AS_REQ .*: CLIENT_NOT_FOUND: x: ISSUE: authtime 1/);
    expect(log).toMatch(/AS_REQ .*: ISSUE: .* krb-operator\/probe@EXAMPLE.COM for HTTP\/payroll@/);
    expect(log).toMatch(/TGS_REQ .*: ISSUE: .* krb-operator\/probe@EXAMPLE.COM for HTTP\/payroll@/);
  }, 10_000);
  await eventually(async () => {
    for (const kind of ["AS wrong_key", "AS success", "TGS success"]) {
      const [type, result] = kind.split(" ");
      expect(await values(requests(`kdc="${pod}", type="${type}", result="${result}"`)), kind).toEqual([1]);
    }
  });
});

test("failed logins raise the counter, and then the alert", async () => {
  const wrongKeys = `sum(${requests('result="wrong_key"')})`;
  const [before] = await values(wrongKeys);
  await client.login(keytab, "payroll");
  await client.run("for _ in {1..40}; do ! kinit payroll <<<wrong; done", { secret: keytab });
  await eventually(async () => expect(await values(wrongKeys)).toEqual([before + 40]));
  await eventually(async () =>
    expect(await alert("KrbLoginFailures")).toMatchObject([
      { state: "pending", annotations: { summary: `Many logins fail at ${ns.name}/krb.` } },
    ]),
  );
});

test("a key that cannot rotate raises an alert once it is older than rotation.every", async () => {
  const list = [{ name: "legacy", password: { value: "never changed" } }];
  await waitReady(await ns.apply(principals("legacy", "krb", list, { rotation: { every: "2s" } })));
  await eventually(async () =>
    expect(await alert("KrbKeysOverdue")).toMatchObject([
      { state: "pending", labels: { rotatable: "false" }, value: "1e+00" },
    ]),
  );
  const [age] = await values(`time() - ${ours("krb_operator_oldest_key_timestamp_seconds")}`);
  expect(age).toBeGreaterThan(2);
  expect(age * 1000).toBeLessThan(Date.now() - Date.parse(keytab.metadata.creationTimestamp) + 1000);
});

test.each(dashboard.panels)("the panel $title has numbers to show", async ({ targets }) => {
  expect(targets).not.toEqual([]);
  for (const { expr } of targets) {
    const query = expr.replaceAll("$job", "krb-operator").replaceAll("$__rate_interval", "5m");
    await eventually(
      async () => expect((await values(query)).filter(Number.isFinite)).not.toEqual([]),
      20_000,
    );
  }
});

test("the dashboard finds the operator's job", async () => {
  const [, metric, label] = /label_values\((\w+), (\w+)\)/.exec(dashboard.templating.list[1].query)!;
  expect(await ask(`label/${label}/values`, { "match[]": metric })).toEqual(["krb-operator"]);
});

test("the alerts evaluate, and read only metrics that the operator has", async () => {
  const { rules } = parse(readFileSync(shipped("rules.yaml"), "utf8")).groups[0];
  for (const { expr } of rules) {
    // No call need have failed.
    for (const selector of expr.replace(', result="error"', "").match(/\w+\{.*?\}/g)) {
      expect(await values(selector), selector).not.toEqual([]);
    }
  }
  await eventually(async () => {
    const loaded = (await ask("rules")).groups[0].rules;
    expect(loaded.map(({ health }) => health)).toEqual(rules.map(() => "ok"));
    expect(loaded.find(({ name }) => name === "KrbOperatorNoLeader").state).toBe("inactive");
  });
});

test("no label names a principal, an address or a tenant's object, and Prometheus renames none", async () => {
  expect(JSON.stringify(await ask("series", { "match[]": '{job="krb-operator"}' }))).not.toMatch(
    /payroll|legacy|krb-keytab|10\.244\.|exported_/,
  );
});
