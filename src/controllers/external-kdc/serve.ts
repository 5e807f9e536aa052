import { Effect, Either, Option } from "effect";
import type { ExternalKdc, StoredExternalKdc } from "../../api/external-kdc.ts";
import { FINALIZER } from "../../api/names.ts";
import { type ServerKey, serverKey } from "../../api/servers.ts";
import { externalRealmOf } from "../../backends/external/realm.ts";
import { KubeError } from "../../kube/errors.ts";
import { keyOf } from "../../kube/object.ts";
import { Claims } from "../../realm/claims.ts";
import { RealmRegistry } from "../../realm/registry.ts";
import type { PassError, Stall } from "../../runtime/errors.ts";
import { addFinalizer } from "../../runtime/finalizer.ts";
import { eachCache } from "../../servers/caches.ts";
import { readyPeriodOf } from "../../servers/pods/pod.ts";
import { Caches, clientPodOf } from "./caches.ts";
import { connectSession } from "./connection/connect.ts";
import { ensureSession } from "./identity.ts";
import { ensureObjects, podProblem } from "./objects/ensure.ts";
import { type Session, Sessions } from "./sessions.ts";
import { unreadableProblem } from "./status.ts";
import { validate } from "./validate.ts";

const failureOf = <E, R>(effect: Effect.Effect<unknown, E, R>): Effect.Effect<E | undefined, never, R> =>
  Effect.map(Effect.either(effect), (outcome) => Option.getOrUndefined(Either.getLeft(outcome)));

/** The steps without which the realm is not served. */
const prepare = Effect.fnUntraced(function* (
  stored: StoredExternalKdc,
  decoded: Either.Either<ExternalKdc, Stall>,
) {
  const { servers, owned } = yield* Caches;
  const server = yield* decoded;
  const checked = validate(server);
  // A server that has been in use goes on, since revocation needs its session even after a restart.
  if (stored.status?.realmId === undefined) yield* checked;
  // A cache that is forbidden to list would make every object look missing.
  for (const cache of eachCache(owned)) yield* cache.failure(server.metadata.namespace) ?? Effect.void;
  yield* addFinalizer(servers, stored, FINALIZER);
  yield* ensureSession(stored, server);
  yield* checked;
});

/** Marks the realm Unavailable. Revocation goes on for as long as a connection is open. */
const registerFailure = Effect.fnUntraced(function* (
  key: ServerKey,
  session: Session | undefined,
  error: PassError,
) {
  const registry = yield* RealmRegistry;
  const realm =
    session?.served && session.connection.isOpen()
      ? externalRealmOf({ server: session.server, keys: session.keys, ...session.served, revokesOnly: true })
      : undefined;
  // A failed request to the API server says nothing about a KDC that is connected.
  if (error instanceof KubeError && (error.status === 409 || (realm && registry.handleOf(key)))) return;
  yield* registry.setState(key, { _tag: "Unavailable", cause: error.message, realm });
});

/** Makes the realm Available, and returns what still keeps the server from being Ready. */
const registerRealm = Effect.fnUntraced(function* (key: ServerKey, session: Session) {
  const { server, keys, connection, probe } = session;
  const served = session.served!;
  const realm = externalRealmOf({ server, keys, ...served });
  yield* (yield* RealmRegistry).setState(key, { _tag: "Available", realm });

  const client = clientPodOf((yield* Caches).owned, server);
  const unready = yield* podProblem(client);
  // kadmin has logged in at a KDC of spec.kdcs, so an MIT realm needs no probe.
  const { problem, hasJustPassed } = unready || server.spec.mit ? {} : yield* probe(readyPeriodOf(client));
  // Objects whose call failed, or whose login could not be tried, need not wait for their own next try.
  if (connection.takeFailedCalls() || hasJustPassed) (yield* Claims).requeueAll(key);
  return [unreadableProblem(served.backend), unready, problem];
});

/** Applies the spec, connects, and gives the RealmRegistry the realm's state. Returns all that is wrong. */
export const serve = Effect.fnUntraced(function* (
  stored: StoredExternalKdc,
  decoded: Either.Either<ExternalKdc, Stall>,
) {
  const key = serverKey("ExternalKdc", stored.metadata);
  const server = Either.getOrUndefined(decoded);
  // Grants and denials come first, so that no failure below can delay a revocation.
  if (server) yield* (yield* RealmRegistry).updateAccess(key, server);

  const obstacle = yield* failureOf(prepare(stored, decoded));
  const session = (yield* Sessions).get(keyOf(stored.metadata));
  if (session && server) session.server = server;
  const failures =
    session && !obstacle
      ? [...(yield* ensureObjects(session.server)), yield* failureOf(session.list.repair)]
      : [];
  const unconnected = session && (yield* failureOf(connectSession(session)));

  const cause = obstacle ?? unconnected;
  if (cause) yield* registerFailure(key, session, cause);
  const others = cause ? [unconnected] : yield* registerRealm(key, session!);
  const problems: ReadonlyArray<PassError | undefined> = [obstacle, ...failures, ...others];
  return problems.filter((problem) => problem !== undefined);
});
