import { api, type Manifest } from "../e2e/support/api.ts";
import { type Client, createClient } from "../e2e/support/client.ts";
import { eventuallyOften } from "../e2e/support/eventually.ts";
import type { Site } from "../e2e/support/external-kdc.ts";
import { request } from "../e2e/support/http.ts";
import { principals } from "../e2e/support/manifests.ts";
import { createNamespace, type Namespace } from "../e2e/support/namespace.ts";
import { addExternalKdc, CORP } from "../e2e/support/sites.ts";
import { createWorkbench } from "../e2e/support/workbench.ts";
import { inParallel, range, timed } from "./measure.ts";
import { watchReadiness } from "./readiness.ts";

/** Requests that the benchmark has in flight at once. */
export const WIDTH = 32;
const SAMPLE = 10;

export const create = async (ns: Namespace, manifest: Manifest) =>
  request("POST", await ns.path(manifest.kind), manifest);

export const dropFinalizers = async (ns: Namespace) =>
  inParallel(await ns.list("Principals"), WIDTH, ({ metadata }) =>
    ns.patch("Principals", metadata.name, { metadata: { finalizers: null } }),
  );

export async function removeNamespaces(all: Namespace[]) {
  await inParallel(all, WIDTH, (ns) => ns.dispose());
  for (const { name } of all) {
    await eventuallyOften(async () => {
      if (await api.find("Namespace", name)) throw new Error(`the namespace ${name} is still there`);
    }, 30 * 60_000);
  }
}

/** A ready KrbServer that any namespace of the benchmark may use. */
export async function createStage(tenantCount = 0) {
  const grants = [{ namespaceSelector: { matchLabels: { bench: "true" } }, principals: ["*"] }];
  // With the usual five minutes, a rotation's time would be mostly that wait.
  const defaults = { rotation: { propagationDelay: "1s" } };
  const bench = await createWorkbench("bench", { grants, defaults, deletionPolicy: "Delete" });
  const tenants: Namespace[] = [];
  await inParallel(range(tenantCount), 8, async () =>
    tenants.push(await createNamespace("bench", { bench: "true" })),
  );
  return stageOf({ kind: "KrbServer", name: "krb" }, bench, tenants);
}

/** A ready ExternalKdc for the site, with its default limit of requests. */
export async function createExternalStage(site: Site) {
  const ns = await createNamespace("bench");
  const [client] = await Promise.all([
    createClient(ns),
    addExternalKdc(ns, site, { deletionPolicy: "Delete" }),
  ]);
  return stageOf(CORP, { ns, client }, []);
}

/** Each object has one principal of its own name. */
async function stageOf(
  server: { kind: string; name: string },
  bench: { ns: Namespace; client: Client },
  tenants: Namespace[],
) {
  const readiness = await watchReadiness();
  const manifest = (name: string, list: Array<string | object> = [name]) =>
    principals(name, { ...server, namespace: bench.ns.name }, list);
  const homeOf = (n: number) => tenants[n % tenants.length] ?? bench.ns;

  return {
    ...bench,
    readiness,
    manifest,
    homeOf,
    add: async (name: string, list?: Array<string | object>) =>
      readiness.all([await create(bench.ns, manifest(name, list))]),
    /** Creates `PREFIX-0` and so on as fast as the API takes them, and gives the time until all are Ready. */
    burst: (prefix: string, count: number) =>
      timed(async () => {
        const objects: Manifest[] = [];
        await inParallel(range(count), WIDTH, async (n) =>
          objects.push(await create(homeOf(n), manifest(`${prefix}-${n}`))),
        );
        await readiness.all(objects);
      }),
    /** The time from one edit, which replaces a principal, to Ready. */
    edit: (name: string, n: number) =>
      timed(async () =>
        readiness.all([await bench.ns.patch("Principals", name, manifest(name, [name, `${name}-${n}`]))]),
      ),
    /** The same edit's three writes from a bare client, while the operator is stopped. */
    bareEdit: (name: string, n: number) =>
      timed(async () => {
        const object = await bench.ns.patch("Principals", name, manifest(name, [name, `${name}-${n}`]));
        await bench.ns.patch("Secret", name, { stringData: { edit: `${n}` } });
        const status = { observedGeneration: object.metadata.generation };
        await bench.ns.patch("Principals", `${name}/status`, { status });
        await readiness.all([object]);
      }),
    /** Logs in with some of the keytabs, the first and the last among them, so a fast wrong result fails. */
    async verify(prefix: string, count: number) {
      for (const n of new Set(range(SAMPLE).map((step) => Math.round((step * (count - 1)) / (SAMPLE - 1))))) {
        await bench.client.login(await homeOf(n).get("Secret", `${prefix}-${n}`), `${prefix}-${n}`);
      }
    },
    /** Deletes the tenants' objects while the operator is stopped, which is far quicker than their finalizers. */
    async removeTenants() {
      for (const ns of tenants) await dropFinalizers(ns);
      await removeNamespaces(tenants.splice(0));
    },
    async remove() {
      readiness.close();
      await bench.ns.removeAndWait(server.kind, server.name);
      await removeNamespaces([bench.ns, ...tenants]);
    },
  };
}

export type Stage = Awaited<ReturnType<typeof createStage>>;
