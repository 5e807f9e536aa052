import { Duration, Effect, Either, Layer, Redacted } from "effect";
import { expect } from "vitest";
import { decodeExternalKdcSpec } from "../../../src/api/external-kdc.ts";
import { serverKey } from "../../../src/api/servers.ts";
import { makeLoginCheck } from "../../../src/backends/external/logins.ts";
import { externalRealmOf, traitsOf } from "../../../src/backends/external/realm.ts";
import { hostsOf } from "../../../src/backends/managed/names.ts";
import type { PrincipalsOptions } from "../../../src/controllers/principals/cluster-state.ts";
import { principalsLayer, runPrincipalsController } from "../../../src/controllers/principals/controller.ts";
import { restartLayer, runRestartController } from "../../../src/controllers/restart/controller.ts";
import { realmOf } from "../../../src/controllers/server/database/realm.ts";
import { decodeKeytab } from "../../../src/kerberos/keytab.ts";
import { firstGeneration, type Generations } from "../../../src/kerberos/generations.ts";
import { keysOf } from "../../../src/kerberos/realm-keys.ts";
import type { RealmState } from "../../../src/realm/realm.ts";
import { RealmRegistry } from "../../../src/realm/registry.ts";
import { Rollouts } from "../../../src/realm/rollouts.ts";
import { Events } from "../../../src/runtime/events.ts";
import type { Manifest } from "../../e2e/support/api.ts";
import { GROUP, krbServer, secretData } from "../../e2e/support/manifests.ts";
import { server as validServer } from "../server/fixtures.ts";
import { FakeCluster } from "./fake-cluster.ts";
import { type KdcKind, MemoryExternalKdc, memoryKdc } from "./memory-external-kdc.ts";
import { START, startRuntime } from "./runtime.ts";

export const RESYNC = Duration.seconds(30);
export const ORPHAN_GRACE = Duration.minutes(10);

/** The keys that one version of a Secret has for a principal. */
export const keysIn = (stored: Manifest, principal: string, dataKey = "krb5.keytab") =>
  Either.getOrThrow(decodeKeytab(secretData(stored)[dataKey]))
    .filter(({ name }) => name === principal)
    .map(({ key }) => key);

/** The real Principals controller, registry and writer, between a fake API server and KDCs in memory. */
export async function startOperator(
  cluster = new FakeCluster(),
  start = START,
  flags: Partial<PrincipalsOptions> & { restartWorkloads?: boolean } = {},
) {
  const options = {
    namespaces: undefined,
    serverNamespaces: undefined,
    resyncInterval: RESYNC,
    clusterDomain: "cluster.local",
    orphanGrace: ORPHAN_GRACE,
    ...flags,
  };
  const events: Array<{ type: string; object: string; reason: string; message: string }> = [];
  const emit =
    (type: string) =>
    (_kind, { metadata }, reason, message) =>
      Effect.sync(() => void events.push({ type, object: metadata.name, reason, message }));
  cluster.apply(undefined, { kind: "CustomResourceDefinition", metadata: { name: `principalss.${GROUP}` } });
  const controllers = flags.restartWorkloads
    ? Effect.raceFirst(runPrincipalsController, runRestartController)
    : runPrincipalsController;
  const runtime = await startRuntime(
    Layer.scopedDiscard(Effect.forkScoped(Effect.interruptible(controllers))).pipe(
      Layer.provideMerge(RealmRegistry.Default),
      Layer.provideMerge(principalsLayer(options)),
      Layer.provideMerge(flags.restartWorkloads ? restartLayer(options) : Rollouts.none),
      Layer.provide(
        Layer.merge(
          cluster.layer,
          Layer.succeed(Events, { normal: emit("Normal"), warning: emit("Warning") }),
        ),
      ),
    ),
    start,
  );
  cluster.now = runtime.now;
  const registry = await runtime.run(RealmRegistry);

  /** Applies manifests in a namespace, which is made if it is missing, and waits until the operator is idle. */
  async function apply(namespace: string, ...manifests: object[]) {
    if (!cluster.get("Namespace", namespace))
      cluster.apply(undefined, { kind: "Namespace", metadata: { name: namespace } });
    for (const manifest of manifests) cluster.apply(namespace, manifest);
    await runtime.settle();
  }

  /** A KrbServer or an ExternalKdc `auth/NAME` whose realm is available. The test plays the part of its controller. */
  async function addServer(
    spec: object = {},
    { name = "krb", kind = "managed" as KdcKind, kdc = memoryKdc(kind), seed = name } = {},
  ) {
    const external = kdc instanceof MemoryExternalKdc ? kdc : undefined;
    const ref = { ...(external && { kind: "ExternalKdc" as const }), name, namespace: "auth" };
    const key = serverKey(ref.kind ?? "KrbServer", ref);
    const first = firstGeneration(Redacted.make(Buffer.alloc(32, seed)));
    let keys = keysOf(kdc.realm, first);
    let backend = kdc.connect(keys);
    const realm = (more: object = {}) => {
      const { metadata, spec } = cluster.get(ref.kind ?? "KrbServer", `auth/${name}`);
      if (external) {
        const server = { metadata, spec: Either.getOrThrow(decodeExternalKdcSpec(spec)) };
        const checkLogins = makeLoginCheck(backend, keys, external.kinit, traitsOf(server.spec));
        return { ...externalRealmOf({ server, keys, backend, checkLogins }), ...more };
      }
      const server = { metadata, spec: validServer(spec).spec };
      return { ...realmOf({ server, keys, hosts: hostsOf(metadata, "cluster.local") }, backend), ...more };
    };
    const setState = (state: RealmState) => runtime.run(registry.setState(key, state)).then(runtime.settle);
    const setSpec = async (spec: object) => {
      await apply("auth", external ? external.manifest(name, spec) : krbServer(name, spec));
      await setState({ _tag: "Available", realm: realm() });
    };
    /** Opens a new connection to the KDC, as after its pod was replaced. */
    const reconnect = () => ((backend = kdc.connect(keys)), setState({ _tag: "Available", realm: realm() }));

    /** As after the realm's own keys were switched. */
    const setGenerations = (generations: Generations) => (
      (keys = keysOf(kdc.realm, generations)),
      reconnect()
    );

    /** Whether the Secret's keytab logs in as the principal. */
    const logsIn = (secret: string, principal: string) => kdc.logsIn(principal, keytab(secret, principal));
    await setSpec(spec);
    return { key, ref, kdc, keys, first, realm, setState, setSpec, setGenerations, reconnect, logsIn };
  }

  /** The keys that a Secret's keytab has for a principal. */
  function keytab(secret: string, principal: string, dataKey = "krb5.keytab") {
    const stored = cluster.get("Secret", secret);
    expect(stored, `Secret ${secret}`).toBeDefined();
    return keysIn(stored, principal, dataKey);
  }

  const status = (object: string) => cluster.get("Principals", object).status;
  /** The reason of a Principals' Ready condition, which is `Published` when all is well. */
  const reason = (object: string) => status(object)?.conditions.find(({ type }) => type === "Ready").reason;

  async function annotate(object: string, annotation: "rotate" | "rekey", value: string) {
    const [namespace, name] = object.split("/");
    cluster
      .api("Principals")
      .put(name, { metadata: { annotations: { [`${GROUP}/${annotation}`]: value } } }, namespace);
    await runtime.settle();
  }

  async function remove(kind: string, key: string) {
    cluster.delete(kind, key);
    await runtime.settle();
  }

  /** Stops this operator, and starts another on the same cluster and at the same time. Add its servers again. */
  async function restart(newFlags = flags) {
    const now = runtime.now();
    await runtime.stop();
    return startOperator(cluster, now, newFlags);
  }

  return {
    ...runtime,
    cluster,
    registry,
    events,
    apply,
    addServer,
    keytab,
    status,
    reason,
    annotate,
    remove,
    restart,
  };
}

/** An operator with one server. */
export async function startRealm(spec: object = {}, kind: KdcKind = "managed") {
  const operator = await startOperator();
  const server = await operator.addServer(spec, { kind });
  return { ...operator, server, kdc: server.kdc, logsIn: server.logsIn };
}
