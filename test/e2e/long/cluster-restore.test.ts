import { randomBytes } from "node:crypto";
import { describe, test } from "vitest";
import { keysIn } from "../faults/witness.ts";
import { api, type Manifest } from "../support/api.ts";
import { createClient } from "../support/client.ts";
import { eventually } from "../support/eventually.ts";
import { ApiError, request } from "../support/http.ts";
import { krbServer, principals, secret, secretText } from "../support/manifests.ts";
import { createNamespace, type Namespace } from "../support/namespace.ts";
import { randomFor, SEED } from "../support/random.ts";
import { waitReady, waitReason } from "../support/status.ts";

const KINDS = ["KrbServer", "Principals", "Secret", "ConfigMap", "Service", "StatefulSet"];
const APPS = Array.from({ length: 8 }, (_, index) => `app${index}`);

const client = createNamespace("restore-client").then(createClient);

const idOf = ({ kind, metadata }: Manifest) => `${kind}/${metadata.name}`;

/** What a backup tool keeps: no UID, owner, status, creation time or allocated address. */
function exported(stored: Manifest): Manifest {
  const { status: _, metadata, ...object } = stored;
  const { name, labels, annotations, finalizers } = metadata;
  const { clusterIP, clusterIPs: __, ...spec } = object.spec ?? {};
  const allocated = clusterIP && clusterIP !== "None";
  return { ...object, ...(allocated && { spec }), metadata: { name, labels, annotations, finalizers } };
}

/** Sets up a realm, exports it, and deletes its namespace with its volume. Gives the backup, shuffled. */
async function loseCluster(name: string, spec: object) {
  const ns = await createNamespace(`restore-${name}`);
  if ("realmSecretRef" in spec) await ns.apply(secret("seed", { seed: randomBytes(32) }));
  await ns.apply(krbServer("krb", spec));
  const entries = (app: string) => [app, { name: `${app}-user`, secret: { type: "KeytabAndPassword" } }];
  for (const app of APPS) await ns.apply(principals(app, "krb", entries(app)));
  for (const object of await ns.list("Principals")) await waitReady(object);

  const backup = (await Promise.all(KINDS.map((kind) => ns.list(kind)))).flat().map(exported);
  const { labels } = (await api.get("Namespace", ns.name)).metadata;
  await api.removeAndWait("Namespace", ns.name);
  await api.apply({ kind: "Namespace", metadata: { name: ns.name, labels } });
  const saved = (id: string) => backup.find((object) => idOf(object) === id)!;
  return { ns, saved, order: randomFor(`restore/${name}`).shuffled(backup) };
}

/** Creates the objects in order and, as backup tools do, skips those that exist. */
async function restore(ns: Namespace, objects: Manifest[]): Promise<void> {
  for (const object of objects) {
    await request("POST", await ns.path(object.kind), object).catch((error) => {
      if (!(error instanceof ApiError && error.status === 409)) throw error;
    });
  }
}

/** Splits the order after these objects, which move up so that half of the rest comes after them. */
function around(order: Manifest[], ...ids: string[]): [Manifest[], Manifest[]] {
  const rest = order.filter((object) => !ids.includes(idOf(object)));
  const late = rest.splice(rest.length / 2);
  return [[...rest, ...ids.map((id) => order.find((object) => idOf(object) === id)!)], late];
}

/** The apps whose Secret comes before their Principals. */
function secretFirst(order: Manifest[]): string[] {
  const ids = order.map(idOf);
  return APPS.filter((app) => ids.indexOf(`Secret/${app}`) < ids.indexOf(`Principals/${app}`));
}

async function logIn(keytab: Manifest): Promise<void> {
  const script = 'kinit -k -t krb5.keytab "$1" && kinit "$1-user"';
  const { name } = keytab.metadata;
  const options = { secret: keytab, args: [name], stdin: `${secretText(keytab, `${name}-user`)}\n` };
  // The Service is new, and its address takes a moment to reach the DNS and the node.
  await eventually(async () => (await client).run(script, options));
}

describe.concurrent(`a cluster that is restored in shuffled order, with the seed ${SEED}`, () => {
  test.for([
    ["with realmSecretRef", "ref", { realmSecretRef: { name: "seed" } }, ["KrbServer/krb", "Secret/seed"]],
    ["with its realm Secret before its server", "early", {}, ["Secret/krb-realm", "KrbServer/krb"]],
  ] as const)(
    "%s ends Ready, and each Secret that came before its Principals keeps its keys",
    async ([, name, spec, ids], { expect }) => {
      const { ns, saved, order } = await loseCluster(name, spec);
      const [early, late] = around(order, ...ids);
      // The KDC is seeded from the first half. The second arrives at one that already serves.
      await restore(ns, early);
      await waitReady(await ns.get("KrbServer", "krb"));
      await restore(ns, late);

      for (const object of await ns.list("Principals")) await waitReady(object);
      for (const app of APPS) await logIn(await ns.get("Secret", app));
      const kept = secretFirst([...early, ...late]);
      expect(kept).not.toEqual([]);
      for (const app of kept) {
        expect((await ns.get("Secret", app)).data, app).toEqual(saved(`Secret/${app}`).data);
      }
    },
  );

  test("with its server before its realm Secret never overwrites a keytab, and can be put right", async ({
    expect,
  }) => {
    const { ns, saved, order } = await loseCluster("late", {});
    await restore(ns, [saved("KrbServer/krb")]);
    await waitReady(await ns.get("KrbServer", "krb"));
    await restore(ns, order);

    const restored = secretFirst(order);
    expect(restored).not.toEqual([]);
    for (const app of restored) {
      await waitReason(await ns.get("Principals", app), "RealmMismatch");
      expect((await ns.get("Secret", app)).data, app).toEqual(saved(`Secret/${app}`).data);
    }

    await ns.patch("Secret", "krb-realm", { data: saved("Secret/krb-realm").data });
    await waitReason(await ns.get("KrbServer", "krb"), "RealmMismatch");
    await ns.remove("PersistentVolumeClaim", "data-krb-0");
    await ns.remove("Pod", "krb-0");
    for (const app of restored) {
      await waitReady(await ns.get("Principals", app));
      expect(keysIn(await ns.get("Secret", app)), app).toEqual(keysIn(saved(`Secret/${app}`)));
      await logIn(saved(`Secret/${app}`));
    }
  });
});
