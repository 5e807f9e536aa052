import { randomBytes } from "node:crypto";
import { Effect, Schema } from "effect";
import { expect, onTestFinished, test } from "vitest";
import { refused } from "../../src/kube/errors.ts";
import { defineKind } from "../../src/kube/kind.ts";
import { Kube } from "../../src/kube/kube.ts";
import { ensureCrds } from "../../src/runtime/crd-bootstrap.ts";
import { makeCrd } from "../../src/runtime/crd.ts";
import { isKindTerminating } from "../../src/runtime/finalizer.ts";
import { api } from "./support/api.ts";
import { cluster } from "./support/cluster.ts";
import { eventually } from "./support/eventually.ts";

const CRD = "CustomResourceDefinition";
const layer = Kube.layer({ fieldManager: "test", kubeconfig: cluster.kubeconfig, context: cluster.context });
const run = (effect): Promise<any> => Effect.runPromise(Effect.provide(effect, layer));

/** As an account that may not read CRDs. */
const withoutRights = Effect.updateService(Kube, (kube) => ({
  ...kube,
  get: (kind) => refused({ verb: "get", resource: kind.plural }, { code: 403 }),
}));

function newKind() {
  const group = `g${randomBytes(3).toString("hex")}.example.com`;
  const kind = defineKind(`${group}/v1`, "Widget", "widgets", "Cluster");
  const name = `widgets.${group}`;
  onTestFinished(() => api.remove(CRD, name).then(() => {}));
  const empty = Schema.Struct({});
  return {
    kind,
    name,
    crd: (revision) => makeCrd({ kind, revision, description: `r${revision}`, spec: empty, status: empty }),
    installed: async () => (await api.get(CRD, name)).spec.versions[0].schema.openAPIV3Schema.description,
  };
}

test("a CRD is created by racing replicas, upgraded, and never downgraded", async () => {
  const { kind, crd, installed } = newKind();
  await Promise.all([1, 1].map((revision) => run(ensureCrds([crd(revision)], { manage: true }))));
  expect(await run(Effect.flatMap(Kube, (kube) => kube.list(kind)))).toEqual([]);
  for (const revision of [3, 2]) await run(ensureCrds([crd(revision)], { manage: true }));
  expect(await installed()).toBe("r3");
});

test("a CRD without a revision is replaced, and keeps its labels", async () => {
  const { name, crd, installed } = newKind();
  await api.apply({ ...crd(9), metadata: { name, labels: { theirs: "yes" } } });
  await run(ensureCrds([crd(1)], { manage: true }));
  expect([await installed(), (await api.get(CRD, name)).metadata.labels]).toEqual(["r1", { theirs: "yes" }]);
});

test.each([
  ["managing CRDs is switched off", (crd) => ensureCrds([crd], { manage: false })],
  ["this account may not get", (crd) => withoutRights(ensureCrds([crd], { manage: true }))],
])("when %s, a CRD that is there is used as it is, and an absent one is an error", async (cause, start) => {
  const { name, crd, installed } = newKind();
  await expect(run(start(crd(2)))).rejects.toThrow(`The CRD ${name} is not installed, and ${cause}`);
  await run(ensureCrds([crd(1)], { manage: true }));
  await run(start(crd(2)));
  expect(await installed()).toBe("r1");
});

test("an optional CRD that is absent, and may not be created, does not stop the start", async () => {
  const [optional, needed] = [newKind(), newKind()];
  await run(ensureCrds([needed.crd(1)], { manage: true }));
  const start = (kinds) =>
    run(withoutRights(ensureCrds([optional.crd(1), needed.crd(1)], { manage: true, optional: kinds })));
  await expect(start([])).rejects.toThrow(`The CRD ${optional.name} is not installed`);
  await start([optional.kind]);
  expect(await api.find(CRD, optional.name)).toBeUndefined();
});

test("the deletion of a CRD is seen, with and without the right to read it", async () => {
  const { kind, name, crd } = newKind();
  await run(ensureCrds([crd(1)], { manage: true }));
  const held = { metadata: { name: "held", finalizers: ["example.com/hold"] } };
  await run(Effect.flatMap(Kube, (kube) => kube.create(kind, held)));
  const seen = () => run(Effect.all([isKindTerminating(kind), withoutRights(isKindTerminating(kind))]));
  expect(await seen()).toEqual([false, false]);
  await api.remove(CRD, name);
  await eventually(async () => expect(await seen()).toEqual([true, true]));
  await run(
    Effect.flatMap(Kube, (kube) => kube.patch(kind, held.metadata, { metadata: { finalizers: [] } })),
  );
});
