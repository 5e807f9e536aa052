import { deflateRawSync } from "node:zlib";
import { afterAll, beforeAll, expect, test } from "vitest";
import { createHostOperator, type HostOperator } from "../faults/host-operator.ts";
import { consistently, eventually } from "../support/eventually.ts";
import { GROUP, principals, secret } from "../support/manifests.ts";
import { createNamespace, type Namespace } from "../support/namespace.ts";
import { stopInstalledOperator } from "../support/operator.ts";
import { replacePod } from "../support/realm.ts";
import { waitReady, waitReason } from "../support/status.ts";
import { createWorkbench, type Workbench } from "../support/workbench.ts";

// What must hold across a restart of the operator, and so cannot rest on its memory.

const GRACE_SECONDS = 8;

let realm: Workbench;
let tenant: Namespace;
let stranger: Namespace;
let operator: HostOperator;

async function restart(): Promise<void> {
  await operator.kill();
  operator.start();
}

const ask = (name: string, list = [name]) =>
  tenant.apply(principals(name, { name: "krb", namespace: realm.ns.name }, list));

beforeAll(async () => {
  [tenant, stranger] = await Promise.all([createNamespace("tenant"), createNamespace("stranger")]);
  realm = await createWorkbench("restarts", {
    grants: [{ namespaces: [tenant.name], principals: ["svc-*"] }],
  });
  await stopInstalledOperator();
  const namespaces = [realm.ns, tenant, stranger].map(({ name }) => name).join(",");
  operator = await createHostOperator([
    `--namespaces=${namespaces}`,
    "--resync-interval=1s",
    `--orphan-grace=${GRACE_SECONDS}s`,
  ]);
  operator.start();
});
afterAll(() => operator.dispose());

test("an orphan's grace ends though the operator never runs for that long", async () => {
  await waitReady(await ask("svc-orphan"));
  await operator.kill();
  await tenant.patch("Principals", "svc-orphan", { metadata: { finalizers: null } });
  await tenant.remove("Principals", "svc-orphan");
  await tenant.remove("Secret", "svc-orphan");

  const began = Date.now();
  await eventually(async () => {
    await restart();
    await eventually(
      async () => expect(await realm.standing("svc-orphan")).toBe("disabled"),
      GRACE_SECONDS * 500,
    );
  }, 40_000);
  expect(Date.now() - began).toBeGreaterThan(GRACE_SECONDS * 1000);
});

test("a long record refills a lost volume after a restart", async () => {
  const names = Array.from({ length: 200 }, (_, at) => `svc-long-${at}`);
  await waitReady(await ask("long", names));
  const before = await tenant.get("Secret", "long");
  await restart();
  await replacePod(realm.ns, "krb-0", "data-krb-0");
  await eventually(() => realm.client.login(before, "svc-long-199"));
});

test("forged records that inflate to 4 MB each cost the operator next to nothing, with or without a grant", async () => {
  const gauge = async (name: string) =>
    Number(new RegExp(`^${name} (.*)`, "m").exec(await operator.metrics())![1]);
  const usage = async () => ({
    cpu: await gauge("process_cpu_seconds_total"),
    memory: await gauge("process_resident_memory_bytes"),
  });
  const { realmId } = JSON.parse(
    (
      await ask("svc-real")
        .then(waitReady)
        .then(() => tenant.get("Secret", "svc-real"))
    ).metadata.annotations[`${GROUP}/record`].replace(/^[^{]*/, ""),
  );
  const principal = {
    name: "svc-real",
    version: 1,
    type: 18,
    service: true,
    life: { claimedAt: 1, source: "random", keyedAt: 1 },
  };
  const listed = JSON.stringify(Array(36_000).fill(principal));
  const deflate = (text: string) => deflateRawSync(text).toString("base64");

  const before = await usage();
  for (const namespace of [stranger, tenant]) {
    for (let count = 0; count < 30; count++) {
      const name = `forged-${count}`;
      const head = JSON.stringify({
        realm: "EXAMPLE.COM",
        realmId,
        server: `${realm.ns.name}/krb`,
        namespace: namespace.name,
        secret: name,
        owner: "claimant",
        handled: {},
        contents: "",
      });
      const record =
        count % 3 > 0
          ? `1.mac.${deflate(`${head.slice(0, -1)},"principals":${listed}}`)}`
          : `2.mac.${deflate(listed)}.${head}`;
      const labels = { "app.kubernetes.io/managed-by": "krb-operator", [`${GROUP}/principals`]: name };
      await namespace.apply(
        secret(name, count % 3 > 0 ? {} : { padding: "x".repeat(50_000) }, {
          labels,
          annotations: { [`${GROUP}/record`]: record },
        }),
      );
    }
  }
  // Its pass takes the forged Secrets for its own, and has no use for them.
  await waitReason(
    await stranger.apply(principals("claimant", { name: "krb", namespace: realm.ns.name }, ["svc-x"])),
    "NotGranted",
  );
  await waitReady(await ask("svc-after"), 10_000);
  const after = await usage();
  expect(after.memory - before.memory).toBeLessThan(80 * 2 ** 20);
  expect(after.cpu - before.cpu).toBeLessThan(4);

  await restart();
  await waitReady(await ask("svc-restarted"), 15_000);
});

test("a withdrawn grant revokes after a restart with no realm Secret, and nothing else changes", async () => {
  await Promise.all(["svc-withdrawn", "svc-stays"].map((name) => ask(name).then(waitReady)));
  const [withdrawn, stays] = [
    await tenant.get("Secret", "svc-withdrawn"),
    await tenant.get("Secret", "svc-stays"),
  ];
  const { metadata, data } = await realm.ns.get("Secret", "krb-realm");
  await operator.kill();
  await realm.ns.remove("Secret", "krb-realm");
  await realm.ns.patch("KrbServer", "krb", {
    spec: { grants: [{ namespaces: [tenant.name], principals: ["svc-stays"] }] },
  });
  operator.start();
  await waitReason(realm.server, "RealmSecretMissing");
  await realm.waitRevoked(withdrawn, "svc-withdrawn", 15_000);
  await consistently(() => realm.client.login(stays, "svc-stays"), 2000);

  await realm.ns.apply({ kind: "Secret", metadata: { name: "krb-realm", labels: metadata.labels }, data });
  await waitReady(await realm.ns.get("KrbServer", "krb"));
  await waitReady(await tenant.get("Principals", "svc-stays"));
  expect((await tenant.get("Secret", "svc-stays")).data).toEqual(stays.data);
  expect(operator.log().match(/.*defect.*/gi)).toBeNull();
});
