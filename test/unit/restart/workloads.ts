import { Duration } from "effect";
import { expect } from "vitest";
import { sameKey } from "../../../src/kerberos/keys.ts";
import { GROUP, principals } from "../../e2e/support/manifests.ts";
import type { KdcKind } from "../support/memory-external-kdc.ts";
import { keysIn, startOperator } from "../support/operator.ts";

export const POD_KEYS = `${GROUP}/pod-keys`;
export const REVISION = `${GROUP}/keys-revision`;

type Operator = Awaited<ReturnType<typeof startOperator>>;

const doneStatus = (kind: string, count: number) =>
  kind === "DaemonSet"
    ? { desiredNumberScheduled: count, updatedNumberScheduled: count, numberAvailable: count }
    : { replicas: count, updatedReplicas: count, availableReplicas: count };

/** An operator that restarts workloads, with the Principals `auth/shop`. The test plays the workloads' controllers. */
export async function startShop({
  kind = "managed" as KdcKind,
  server: serverSpec = {},
  list = ["shop"] as Array<string | object>,
  strategy = "Alternate",
  resyncInterval = "30 seconds" as Duration.DurationInput,
} = {}) {
  const flags = { restartWorkloads: true, resyncInterval: Duration.decode(resyncInterval) };
  let operator: Operator = await startOperator(undefined, undefined, flags);
  let server = await operator.addServer(serverSpec, { kind });
  const { cluster } = operator;
  const { kdc } = server;
  const ask = (entries: Array<string | object>, propagationDelay = "0s") =>
    operator.apply(
      "auth",
      principals("shop", server.ref, entries, { rotation: { strategy, propagationDelay } }),
    );
  await ask(list);

  /** A workload whose program reads the Secret once, when its pod starts. */
  async function addWorkload(
    name: string,
    {
      kind = "Deployment",
      label = "shop" as string | null,
      annotations = undefined as object | undefined,
      spec = {},
    } = {},
  ) {
    const get = () => cluster.get(kind, `auth/${name}`);
    const edit = async (change: any) => {
      const generation = get().metadata.generation + Number("spec" in change);
      cluster.api(kind).put(name, { ...change, metadata: { ...change.metadata, generation } }, "auth");
      await operator.settle();
    };
    const revision = () => get().spec.template.metadata.annotations?.[REVISION];
    const podMetadata = annotations ? { labels: { [`${GROUP}/inject`]: "shop" }, annotations } : {};
    await operator.apply("auth", {
      kind,
      metadata: { name, labels: label === null ? {} : { [`${GROUP}/restart`]: label } },
      spec: {
        replicas: 2,
        template: { metadata: podMetadata, spec: { terminationGracePeriodSeconds: 0 } },
        ...spec,
      },
    });

    let read: any;
    let podsRevision: string | undefined;
    let restarts = 0;
    /** Replaces the pods if the template has changed, and reports the rollout as finished. */
    async function rollOut() {
      if (revision() !== podsRevision) restarts++;
      if (!read || revision() !== podsRevision) read = cluster.get("Secret", "auth/shop");
      podsRevision = revision();
      const { metadata, spec } = get();
      await edit({ status: { observedGeneration: metadata.generation, ...doneStatus(kind, spec.replicas) } });
    }
    await rollOut();
    const keysInPods = (principal: string) => keysIn(read, principal);

    return {
      get,
      edit,
      revision,
      rollOut,
      /** How often its template was changed, counting a rollout that is still to come. */
      restarts: () => restarts + Number(revision() !== podsRevision),
      accepts: (principal = "shop") =>
        keysInPods(principal).some((key) => sameKey(key, kdc.entries.get(principal)!.keys[0])),
      logsIn: (principal = "shop") => kdc.logsIn(principal, keysInPods(principal)),
    };
  }

  return {
    cluster,
    ask,
    addWorkload,
    operator: () => operator,
    server: () => server,
    rotation: () => operator.status("auth/shop").rotation,
    version: (principal = "shop") => kdc.entries.get(principal)!.keys[0].version,
    request: (request: "rotate" | "rekey", text = "now") => operator.annotate("auth/shop", request, text),
    warnings: (object: string) =>
      operator.events
        .filter((event) => event.type === "Warning" && event.object === object)
        .map(({ reason }) => reason),
    async restartOperator(meanwhile = () => {}) {
      const now = operator.now();
      await operator.stop();
      meanwhile();
      operator = await startOperator(cluster, now, flags);
      await operator.advance("1 second");
      server = await operator.addServer(serverSpec, { kind, kdc });
      expect(operator.reason("auth/shop")).toBe("Published");
    },
  };
}
