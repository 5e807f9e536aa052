import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { parseManifests } from "../../e2e/support/manifests.ts";
import { run, tool } from "../../e2e/support/process.ts";

const folder = mkdtempSync(join(tmpdir(), "rules-"));
const RULES = join(folder, "rules.json");
const on = { enabled: true, labels: { release: "watcher" } };
let chart;
let promtool;

async function render(values: object) {
  const stdin = JSON.stringify({ image: "operator:1", kdcImage: "kdc:1", ...values });
  const args = ["template", "blue", "deploy/chart", "--namespace", "home", "--values", "-"];
  const all = parseManifests(await run(await tool("helm"), args, { stdin }));
  const operators = all.filter(({ metadata }) => !metadata.name.endsWith("-injector"));
  return Object.fromEntries(operators.map((object) => [object.kind, object]));
}

beforeAll(async () => {
  promtool = await tool("promtool");
  chart = await render({ serviceMonitor: on, prometheusRule: on, grafanaDashboard: on });
  writeFileSync(RULES, JSON.stringify(chart.PrometheusRule.spec));
}, 600_000);
afterAll(() => rmSync(folder, { recursive: true }));

test("monitoring is left out unless asked for, and then has the user's labels", async () => {
  const plain = await render({});
  for (const kind of ["ServiceMonitor", "PrometheusRule", "ConfigMap"]) {
    expect(plain[kind]).toBeUndefined();
    expect(chart[kind].metadata).toMatchObject({ namespace: "home", labels: on.labels });
  }
  expect(chart.ConfigMap.metadata.labels.grafana_dashboard).toBe("1");
  expect(chart.ConfigMap.data["krb-operator.json"]).toBe(
    readFileSync("deploy/chart/monitoring/dashboard.json", "utf8"),
  );
});

test("the ServiceMonitor finds the Service and its port", () => {
  const { selector, endpoints } = chart.ServiceMonitor.spec;
  expect(chart.Service.metadata.labels).toMatchObject(selector.matchLabels);
  expect(endpoints).toEqual([{ port: chart.Service.spec.ports[0].name }]);
});

test("promtool accepts the rules, as a file and as rendered", async () => {
  const said = await run(promtool, [
    "check",
    "rules",
    "--lint-fatal",
    "deploy/chart/monitoring/rules.yaml",
    RULES,
  ]);
  expect(said.match(/SUCCESS: 13 rules/g)).toHaveLength(2);
});

const PASSES = 'controller_runtime_reconcile_total{controller="principals"}';
const ERRORS = 'controller_runtime_reconcile_errors_total{controller="principals"}';
const CALLS = "krb_operator_kadmin_duration_seconds_count";
const ROLLOUT = "krb_operator_oldest_rollout_timestamp_seconds{}";
const BACKUP = "krb_operator_next_backup_timestamp_seconds{}";
const KDC = 'server_namespace="auth", server="krb"';
const requests = (type: string, result: string) =>
  `krb_operator_kdc_requests_total{${KDC}, kdc="krb-0", type="${type}", result="${result}"}`;
const [WORKED, FAILED] = ["success", "wrong_key"].map((result) => requests("AS", result));
const LAG = `krb_operator_replica_lag_seconds{${KDC}, kdc="krb-replica-0"}`;
const OVERDUE = `krb_operator_keys_overdue{${KDC}, rotatable="false"}`;
const [LAST, NEXT] = ["last", "next"].map((which) => `krb_operator_${which}_rotation_timestamp_seconds{}`);

// Each value is a start and a step for each minute.
const HEALTHY = {
  "leader_election_master_status{}": "1+0",
  'leader_election_master_status{pod="standby"}': "0+0",
  'krb_operator_objects{kind="KrbServer", state="Ready"}': "1+0",
  'krb_operator_objects{kind="KrbServer", state="Reconciling"}': "0+0",
  'krb_operator_objects{kind="ExternalKdc", state="Ready"}': "1+0",
  'krb_operator_objects{kind="Principals", state="Ready"}': "9+0",
  'krb_operator_objects{kind="Principals", state="Stalled"}': "0+0",
  "krb_operator_rotations_staged{}": "0+0",
  [WORKED]: "0+100",
  [FAILED]: "500+5",
  [requests("AS", "preauth_required")]: "0+105",
  [requests("AS", "password_expired")]: "0+30",
  [requests("TGS", "unknown_service")]: "0+100",
  [LAG]: "2+0",
  [OVERDUE]: "0+0",
  [ROLLOUT]: "0+0",
  [BACKUP]: "0+0",
  [LAST]: "0+0",
  [NEXT]: "0+0",
  [PASSES]: "0+100",
  [ERRORS]: "0+5",
  [`${CALLS}{result="success"}`]: "0+5",
  [`${CALLS}{result="error"}`]: "3+0",
};

test.each([
  ["nothing", {}],
  [
    "nothing",
    { "krb_operator_rotations_staged{}": "4+0", [LAST]: "0+60", [NEXT]: "600+60", [ROLLOUT]: "1+60" },
  ],
  ["nothing", { [BACKUP]: "600+60" }],
  ["nothing", { [WORKED]: "0+0", [FAILED]: "0+1" }],
  // Twice, a new pod starts from 0.
  ["nothing", { [WORKED]: "0+100x467 0+100x5 0+100", [FAILED]: "0+5x467 0+5x5 0+5" }],
  ["KrbLoginFailures", { [FAILED]: "0+20" }],
  // A small share of a busy realm's logins, and twenty times as many as usual.
  ["KrbLoginFailures", { [WORKED]: "0+100000", [FAILED]: "0+5x465 2330+100" }],
  ["KrbReplicaLagging", { [LAG]: "0+60" }],
  ["KrbKeysOverdue", { [OVERDUE]: "3+0" }],
  ["KrbBackupOverdue", { [BACKUP]: "600+0" }],
  ["KrbOperatorNoLeader", { "leader_election_master_status{}": "0+0" }],
  ["KrbServerNotReady", { 'krb_operator_objects{kind="KrbServer", state="Reconciling"}': "1+0" }],
  ["KrbExternalKdcNotReady", { 'krb_operator_objects{kind="ExternalKdc", state="Stalled"}': "1+0" }],
  ["KrbPrincipalsNotReady", { 'krb_operator_objects{kind="Principals", state="Stalled"}': "1+0" }],
  ["KrbRotationOverdue", { [NEXT]: "600+0" }],
  ["KrbRotationStuck", { "krb_operator_rotations_staged{}": "1+0" }],
  ["KrbRolloutStuck", { [ROLLOUT]: "600+0" }],
  ["KrbOperatorReconcileErrors", { [ERRORS]: "0+20" }],
  ["KrbOperatorKadminErrors", { [`${CALLS}{result="error"}`]: "0+1" }],
])("%s fires, and no other alert, with %j", async (alert, changes) => {
  const input_series = Object.entries({ ...HEALTHY, ...changes }).map(([series, values]) => ({
    series: series.replace("{", '{job="blue-krb-operator", namespace="home",'),
    values: `${values}x480`,
  }));
  const firing = (eval_time: string, alerts: string[]) => ({
    expr: 'count by (alertname) (ALERTS{alertstate="firing"})',
    eval_time,
    exp_samples: alerts.map((name) => ({ labels: `{alertname="${name}"}`, value: 1 })),
  });
  const promql_expr_test = [firing("4m", []), firing("8h", alert === "nothing" ? [] : [alert])];
  const file = join(folder, "test.json");
  writeFileSync(
    file,
    JSON.stringify({ rule_files: [RULES], tests: [{ interval: "1m", input_series, promql_expr_test }] }),
  );
  expect(await run(promtool, ["test", "rules", file])).toContain("SUCCESS");
});
