import { Effect, Either } from "effect";
import {
  decodeKrbServerSpec,
  type KrbServer,
  KrbServers,
  type StoredKrbServer,
} from "../../api/krb-server.ts";
import { FINALIZER, KDC_LABEL, RESTORING_ANNOTATION } from "../../api/names.ts";
import { type Hosts, hostsOf } from "../../backends/managed/names.ts";
import { isReady } from "../../backends/managed/pods.ts";
import { KubeError } from "../../kube/errors.ts";
import { keyOf, type ObjectKey } from "../../kube/object.ts";
import type { RealmState } from "../../realm/realm.ts";
import { RealmRegistry } from "../../realm/registry.ts";
import type { Readiness } from "../../runtime/conditions.ts";
import { judge, type PassError, Stall } from "../../runtime/errors.ts";
import { Events } from "../../runtime/events.ts";
import { addFinalizer } from "../../runtime/finalizer.ts";
import type { Reconcile } from "../../runtime/pass.ts";
import { report } from "../../runtime/status.ts";
import { Caches, podsOf } from "./caches.ts";
import { converge, type Services } from "./converge.ts";
import { openForRevocation } from "./database/revocation-only.ts";
import { PrimarySessions } from "./database/sessions.ts";
import { finalize } from "./finalize.ts";
import { OwnedObjects } from "./objects/owned-objects.ts";
import { validate } from "./validate.ts";
import { warningsOf } from "./warnings.ts";

const READY: Readiness = { state: "Ready", reason: "Ready", message: "The realm is being served." };

const MAX_UNCLAIMED = 20;

/** Undefined for a spec that does not decode. */
const decoded = ({ metadata, spec }: StoredKrbServer): KrbServer | undefined =>
  Either.match(decodeKrbServerSpec(spec), {
    onLeft: () => undefined,
    onRight: (spec) => ({ metadata, spec }),
  });

const writeStatus = (stored: StoredKrbServer, hosts: Hosts, readiness: Readiness) =>
  Effect.gen(function* () {
    const { servers, owned } = yield* Caches;
    const pods = podsOf(owned, stored);
    const spec = decoded(stored)?.spec;
    const warnings = spec ? warningsOf(spec) : [];
    const found = (yield* RealmRegistry).unclaimed(keyOf(stored.metadata));
    const listed = found?.toSorted((a, b) => (a.name < b.name ? -1 : 1)).slice(0, MAX_UNCLAIMED);
    const unclaimed = listed?.length ? { count: found!.length, principals: listed } : undefined;
    yield* report(servers, stored, readiness, {
      processed: readiness.state === "Ready",
      error: readiness.state === "Ready" ? "" : readiness.message,
      replicas: pods.length,
      readyReplicas: pods.filter(isReady).length,
      selector: `${KDC_LABEL}=${stored.metadata.name}`,
      address: hosts.service,
      warnings: warnings.length > 0 ? warnings : undefined,
      unclaimed: found ? unclaimed : stored.status?.unclaimed,
    });
    for (const warning of warnings.filter((one) => !stored.status?.warnings?.includes(one))) {
      yield* (yield* Events).warning(KrbServers, stored, "BroadGrant", warning);
    }
  });

/** Tells the Principals controller first, so that it has stopped using the session that then ends. */
const letGo = (key: ObjectKey, announcement: RealmState) =>
  Effect.gen(function* () {
    yield* (yield* RealmRegistry).setState(key, announcement);
    yield* (yield* PrimarySessions).release(key);
  });

const pausedAs = ({ metadata, spec }: KrbServer, wasReady: boolean): Readiness | undefined => {
  if (metadata.annotations?.[RESTORING_ANNOTATION] !== undefined) {
    const message = `A restore is under way. If it was cut short, run it again, or remove ${RESTORING_ANNOTATION}.`;
    return { state: "Reconciling", reason: "Restoring", message };
  }
  if (!spec.suspend) return undefined;
  const message = "Nothing is checked or changed while spec.suspend is true.";
  return { state: wasReady ? "Ready" : "Reconciling", reason: "Suspended", message };
};

const announceOpen = (key: ObjectKey, announcement: RealmState) =>
  Effect.gen(function* () {
    yield* (yield* RealmRegistry).setState(key, announcement);
    const held = (yield* PrimarySessions).current(key);
    if (held) held.announced = true;
  });

/** `server` is given unless it is paused or does not decode, and its principals can then still be revoked. */
const announceFailure = (key: ObjectKey, server: KrbServer | undefined, hosts: Hosts, error: PassError) =>
  Effect.gen(function* () {
    // A request that failed says nothing about a realm whose session is still in use.
    const isInUse = (yield* PrimarySessions).current(key)?.announced;
    if (error instanceof KubeError && (error.status === 409 || isInUse)) return;
    const realm = server && (yield* openForRevocation(server, hosts));
    const down: RealmState = { _tag: "Unavailable", cause: error.message, realm };
    if (realm) return yield* announceOpen(key, down);
    yield* error instanceof Stall ? letGo(key, down) : (yield* RealmRegistry).setState(key, down);
  });

const serve = (stored: StoredKrbServer, hosts: Hosts): Effect.Effect<Readiness, PassError, Services> =>
  Effect.gen(function* () {
    const key = keyOf(stored.metadata);
    const readable = decoded(stored);
    const paused = readable && pausedAs(readable, stored.status?.processed === true);
    const active = paused ? undefined : readable;
    if (active) yield* (yield* RealmRegistry).updateAccess(active);

    const onFailure = (error: PassError) => announceFailure(key, active, hosts, error);
    const server = yield* Effect.tapError(validate(stored), onFailure);
    if (paused) return yield* Effect.as(letGo(key, { _tag: "Paused" }), paused);

    const { realm, problem } = yield* addFinalizer((yield* Caches).servers, stored, FINALIZER).pipe(
      Effect.zipRight(converge(server, hosts)),
      Effect.tapError(onFailure),
    );
    yield* announceOpen(key, { _tag: "Available", realm });
    return problem ? yield* Effect.fail(problem) : READY;
  });

/** One pass over one KrbServer. */
export const reconcile =
  (clusterDomain: string): Reconcile<Services> =>
  (key) =>
    Effect.gen(function* () {
      const stored = (yield* Caches).servers.get(key);
      if (!stored || stored.metadata.deletionTimestamp) {
        yield* letGo(key, { _tag: "Deleted" });
        (yield* OwnedObjects).forget(key);
      }
      if (!stored) return;

      const hosts = hostsOf(stored.metadata, clusterDomain);
      const say = (readiness: Readiness | undefined) =>
        readiness ? writeStatus(stored, hosts, readiness) : Effect.void;
      const pass: Effect.Effect<Readiness | undefined, PassError, Services> = stored.metadata
        .deletionTimestamp
        ? Effect.as(finalize(stored), undefined)
        : serve(stored, hosts);
      yield* say(yield* Effect.tapError(pass, (error) => say(judge(error).readiness)));
    });
