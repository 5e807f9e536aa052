import { afterAll, beforeAll, expect, test } from "vitest";
import type { Manifest } from "../support/api.ts";
import { operatorWrites } from "../support/audit.ts";
import { consistently, eventually } from "../support/eventually.ts";
import { kadminLocal } from "../support/exec.ts";
import { createNamespace, type Namespace } from "../support/namespace.ts";
import { leaderPod, operatorNamespace, waitOperator } from "../support/operator.ts";
import { type Prometheus, startPrometheus } from "../support/prometheus.ts";
import { changeServer, createRealm, inKdc, replacePod } from "../support/realm.ts";
import { loginAt } from "../support/replicas.ts";
import { freeze, processesOf, signalPollLoop } from "../support/volume.ts";

let prometheus: Prometheus;
let ns: Namespace;
let server: Manifest;

const lag = () => prometheus.values(`krb_operator_replica_lag_seconds{server_namespace="${ns.name}"}`);
const wrongKeys = (pod: string) =>
  `krb_operator_kdc_requests_total{server_namespace="${ns.name}", kdc="${pod}", type="AS", result="wrong_key"}`;
const waitCount = (pod: string, count: number[]) =>
  eventually(async () => expect(await prometheus.values(wrongKeys(pod))).toEqual(count));
const failAt = (pod: string) =>
  expect(loginAt(ns, pod, "alice", "wrong")).rejects.toThrow("Password incorrect");

beforeAll(async () => {
  [prometheus, ns] = await Promise.all([startPrometheus(), createNamespace("kdc-metrics")]);
  ({ server } = await createRealm(ns, "krb", { replicas: 2 }, [
    { name: "alice", password: { value: "right" } },
  ]));
  await Promise.all(["krb-0", "krb-replica-0"].map((pod) => waitCount(pod, [0])));
});

afterAll(() => prometheus?.stop());

test("reading the KDCs writes nothing", async () => {
  const since = new Date();
  await consistently(
    () => expect(operatorWrites(since).filter(({ namespace }) => namespace === ns.name)).toEqual([]),
    11_000,
  );
});

test("a replica that stays behind shows its lag and raises the alert, until it has caught up", async () => {
  await eventually(async () => expect(await lag()).toEqual([0]));
  await signalPollLoop(ns, "krb-replica-0", "STOP");
  // A poll that has begun may still fetch one change.
  await eventually(async () =>
    expect(await processesOf(ns, "krb-replica-0", "kpropd")).not.toContainEqual([expect.anything(), "S"]),
  );
  const since = Date.now();
  await kadminLocal(server, "addprinc -randkey late");
  await eventually(async () =>
    expect(await prometheus.alertsIn(ns.name)).toMatchObject([
      { state: "pending", labels: { alertname: "KrbReplicaLagging", kdc: "krb-replica-0" } },
    ]),
  );
  expect((await lag())[0] * 1000).toBeLessThan(Date.now() - since);

  await signalPollLoop(ns, "krb-replica-0", "CONT");
  await eventually(async () => expect(await lag()).toEqual([0]));
});

test("a new leader has the counts, also of what happened meanwhile", async () => {
  await failAt("krb-0");
  await waitCount("krb-0", [1]);
  await operatorNamespace.remove("Pod", (await leaderPod()).metadata.name);
  await failAt("krb-0");
  await waitOperator();
  await waitCount("krb-0", [2]);
});

test("a filter that is killed stops no login, and comes back with its counts", async () => {
  const [[pid]] = await processesOf(ns, "krb-0", "mawk");
  await inKdc(ns, "krb-0", 'kill -KILL "$1"', pid);
  await loginAt(ns, "krb-0", "alice", "right");
  await eventually(async () => expect(await ns.logs("krb-0", "kdc")).toMatch(/ISSUE: .* alice@/));
  await eventually(async () => expect(await processesOf(ns, "krb-0", "mawk")).toHaveLength(1));
  await failAt("krb-0");
  await waitCount("krb-0", [3]);
});

test("a filter that hangs is restarted with its container, which keeps the counts", async () => {
  await freeze(ns, "krb-0", "mawk");
  // This fills the pipe, after which the KDC answers nobody.
  await inKdc(ns, "krb-0", "while timeout 3 kinit -c MEMORY:x alice <<<right >/dev/null; do :; done");
  await failAt("krb-replica-0");
  await waitCount("krb-replica-0", [1]);
  await eventually(async () => {
    const { containerStatuses } = (await ns.get("Pod", "krb-0")).status;
    expect(containerStatuses.find(({ name }) => name === "kdc")).toMatchObject({
      restartCount: 1,
      ready: true,
    });
  });
  await failAt("krb-0");
  await waitCount("krb-0", [4]);
});

test("a new pod counts from 0, which Prometheus reads as a reset", async () => {
  await replacePod(ns, "krb-0");
  await waitCount("krb-0", [0]);
  await failAt("krb-0");
  await waitCount("krb-0", [1]);
  expect(await prometheus.values(`resets(${wrongKeys("krb-0")}[30m])`)).toEqual([1]);
});

test("a KDC's series go with it", async () => {
  await changeServer(ns, "krb", { replicas: 1 });
  await waitCount("krb-replica-0", []);
  expect(await lag()).toEqual([]);
  await ns.remove("KrbServer", "krb");
  await eventually(async () =>
    expect(await prometheus.values(`count({server_namespace="${ns.name}", __name__=~"krb_.*"})`)).toEqual([]),
  );
});
