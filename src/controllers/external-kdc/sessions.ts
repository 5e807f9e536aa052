import { Context, Effect, ExecutionStrategy, Exit, type Fiber, Layer, Mailbox, Scope } from "effect";
import type { ExternalKdc, ExternalKdcStatus } from "../../api/external-kdc.ts";
import type { KdcError, Throttle } from "../../backends/external/admin-client.ts";
import type { ExternalBackend } from "../../backends/external/backend.ts";
import type { PodExec } from "../../backends/external/kinit.ts";
import type { Kinit } from "../../backends/external/logins.ts";
import { makeThrottle } from "../../backends/external/throttle.ts";
import type { RealmKeys } from "../../kerberos/realm-keys.ts";
import { Kube, type KubeClient } from "../../kube/kube.ts";
import { keyOf, type KubeObject, type ObjectKey } from "../../kube/object.ts";
import type { Realm } from "../../realm/realm.ts";
import { isReady } from "../../servers/pods/pod.ts";
import { Caches, clientPodOf, type OwnedCaches } from "./caches.ts";
import { KdcClients } from "./connection/clients.ts";
import { type Connection, makeConnection } from "./connection/connection.ts";
import { timed } from "./connection/metrics.ts";
import { makeProbe, type Probe } from "./connection/probe.ts";
import { CLIENT_CONTAINER } from "./names.ts";
import { openNameList, type StoredNameList } from "./objects/name-list.ts";

/** What passes remember of one ExternalKdc, whose UID and realm id never change. It outlives connections. */
export interface Session {
  /** With the last spec that could be decoded. */
  server: ExternalKdc;
  /** Reads the listed names, once there is a connection. */
  starting?: Fiber.Fiber<ExternalBackend, KdcError>;
  /** Absent until that has ended. */
  served?: { readonly backend: ExternalBackend; readonly checkLogins: Realm["checkLogins"] };
  readonly keys: RealmKeys;
  readonly list: StoredNameList;
  readonly throttle: Throttle;
  readonly podExec: PodExec;
  readonly kinit: Kinit;
  readonly probe: Probe;
  readonly connection: Connection;
  readonly scope: Scope.CloseableScope;
}

/** Credentials and keys go to this pod, so it is never one that merely has the right name. */
const podExecFor =
  (kube: KubeClient, owned: OwnedCaches, server: KubeObject): PodExec =>
  (command) =>
    Effect.gen(function* () {
      const { name, pod } = clientPodOf(owned, server);
      if (!isReady(pod)) return yield* Effect.fail({ message: `the pod ${name} is not ready` });
      const namespace = server.metadata.namespace!;
      return yield* kube.exec({ namespace, pod: name, container: CLIENT_CONTAINER, command });
    });

const make = Effect.gen(function* () {
  const [kube, { owned }, clients, parent] = yield* Effect.all([Kube, Caches, KdcClients, Effect.scope]);
  const requeues = yield* Mailbox.make<ObjectKey>();
  const sessions = new Map<ObjectKey, Session>();

  const start = Effect.fnUntraced(function* (
    server: ExternalKdc,
    keys: RealmKeys,
    status: ExternalKdcStatus | undefined,
  ) {
    const key = keyOf(server.metadata);
    const latest = (): ExternalKdc => sessions.get(key)?.server ?? server;
    const list = yield* openNameList(owned.configMaps, latest, keys.id);
    const throttle = makeThrottle(() => latest().spec.requestsPerSecond);
    const podExec = podExecFor(kube, owned, server);
    const run = yield* clients.kinit(podExec, throttle);
    const kinit: Kinit = (keytab) => timed("login", run(keytab), ({ _tag }) => _tag === "Passed");
    const mayWait = () => sessions.get(key)?.served !== undefined;
    const connection = yield* makeConnection({ status, onLost: requeues.offer(key), mayWait });
    return { server, keys, list, throttle, podExec, kinit, probe: makeProbe(keys, run), connection };
  });

  const open = Effect.fnUntraced(function* (...of: Parameters<typeof start>) {
    const scope = yield* Scope.fork(parent, ExecutionStrategy.sequential);
    const started = yield* Effect.onError(Scope.extend(start(...of), scope), () =>
      Scope.close(scope, Exit.void),
    );
    sessions.set(keyOf(started.server.metadata), { ...started, scope });
  });

  const close = Effect.fnUntraced(function* (key: ObjectKey) {
    const session = sessions.get(key);
    sessions.delete(key);
    if (session) yield* Effect.zipRight(session.connection.close, Scope.close(session.scope, Exit.void));
  });

  return {
    open,
    close,
    get: (key: ObjectKey) => sessions.get(key),
    /** For checking that a realm id is free and opening its session, in one step. */
    exclusively: (yield* Effect.makeSemaphore(1)).withPermits(1),
    /** Servers whose connection was lost. */
    requeues: Mailbox.toStream(requeues),
  };
});

export class Sessions extends Context.Tag("ExternalKdcSessions")<
  Sessions,
  Effect.Effect.Success<typeof make>
>() {
  static readonly layer = Layer.scoped(Sessions, make);
}
