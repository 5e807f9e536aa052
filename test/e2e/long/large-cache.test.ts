import { afterAll, beforeAll, expect, test } from "vitest";
import { inParallel, range } from "../../bench/measure.ts";
import { createHostOperator } from "../faults/host-operator.ts";
import { eventually } from "../support/eventually.ts";
import { stopInstalledOperator } from "../support/operator.ts";
import { createWorkbench } from "../support/workbench.ts";

const RESYNC_MS = 4000;
/** Enough for a list to be spread, which then has five pages. */
const [SECRETS, LATER_PAGES] = [2100, 4];

const bench = await createWorkbench("large-cache");
const { ns } = bench;
const operator = await createHostOperator([
  `--namespaces=${ns.name}`,
  `--resync-interval=${RESYNC_MS / 1000}s`,
]);

beforeAll(async () => {
  await stopInstalledOperator();
  const labels = { "app.kubernetes.io/managed-by": "krb-operator" };
  await inParallel(range(SECRETS), 16, (n) =>
    ns.apply({ apiVersion: "v1", kind: "Secret", metadata: { name: `filler-${n}`, labels } }),
  );
  operator.start();
  await bench.publish("neighbour", ["neighbour"]);
});
afterAll(() => operator.dispose());

const firstPage = () => operator.proxy.seen(/secrets\?labelSelector=[^&!]*&limit=500$/);
const laterPage = () => operator.proxy.seen(/secrets\?labelSelector=[^&!]*&limit=500&continue=/);

test("at rest, the list of many Secrets is spread over more than one resync", async () => {
  await eventually(async () => {
    await firstPage();
    const startedAt = Date.now();
    for (let page = 0; page < LATER_PAGES; page++) await laterPage();
    expect(Date.now() - startedAt).toBeGreaterThan(1.5 * RESYNC_MS);
  }, 10 * RESYNC_MS);
});

test("a Secret that is deleted while the watches are silent comes back, also in the middle of such a list", async () => {
  const before = await ns.get("Secret", "neighbour");
  await laterPage();
  operator.proxy.set("silent");
  await ns.remove("Secret", "neighbour");
  // The deletion is found within two resyncs. The third is for the reflector's wait and the pass.
  await eventually(
    async () => expect((await ns.get("Secret", "neighbour")).data).toEqual(before.data),
    3 * RESYNC_MS,
  );
  expect(operator.proxy.harmed.silent).toBeGreaterThan(0);
});
