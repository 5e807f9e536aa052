import type { Manifest } from "../e2e/support/api.ts";
import { createNamespace } from "../e2e/support/namespace.ts";
import { inParallel, median, oneByOne, range, timed } from "./measure.ts";
import { scaleOperator } from "./operator.ts";
import type { Size } from "./sizes.ts";
import { create, dropFinalizers, removeNamespaces, type Stage, WIDTH } from "./stage.ts";
import { ownSecrets } from "./throughput.ts";

/** The operator's writes from a bare client, with bodies copied from its own, while it is stopped. */
export async function measureFloor(stage: Stage, size: Size) {
  const [model, modelSecret] = await Promise.all(
    ["Principals", "Secret"].map((kind) => stage.ns.get(kind, "one-0")),
  );
  const ns = await createNamespace("floor");
  await scaleOperator(0);

  const write = async (name: string, secrets = [name], list?: object[]): Promise<Manifest> => {
    const object = await create(ns, stage.manifest(name, list));
    await ns.patch("Principals", name, { metadata: { finalizers: model.metadata.finalizers } });
    const { labels, annotations, ownerReferences } = modelSecret.metadata;
    const metadata = {
      labels,
      annotations,
      ownerReferences: [{ ...ownerReferences[0], name, uid: object.metadata.uid }],
    };
    await inParallel(secrets, WIDTH, (secret) =>
      create(ns, { ...modelSecret, metadata: { ...metadata, name: secret } }),
    );
    await ns.patch("Principals", `${name}/status`, { status: model.status });
    return object;
  };
  const one = await oneByOne(size.singles, async (n) => stage.readiness.all([await write(`one-${n}`)]));
  const burstFloor = await timed(async () => {
    const objects: Manifest[] = [];
    await inParallel(range(size.burst), WIDTH, async (n) => objects.push(await write(`many-${n}`)));
    await stage.readiness.all(objects);
  });
  const list = ownSecrets("entry", size.burst);
  const entriesFloor = await timed(async () =>
    stage.readiness.all([
      await write(
        "entries",
        list.map(({ name }) => name),
        list,
      ),
    ]),
  );

  await dropFinalizers(ns);
  await removeNamespaces([ns]);
  await scaleOperator(1);
  return { oneFloor: median(one), burstFloor, entriesFloor };
}
