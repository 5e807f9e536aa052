import { Effect } from "effect";
import type { KrbServer } from "../../../api/krb-server.ts";
import { Service } from "../../../kube/kind.ts";
import { keepAllocated, wroteSpecField } from "../../../servers/objects/drift.ts";
import { dryRun } from "../../../servers/objects/dry-run.ts";
import { OwnedObjects } from "../../../servers/objects/owned-objects.ts";
import { Caches, deleteOwned, getOwned } from "../caches.ts";

/** A load balancer's class is immutable. One that a webhook gave it stays, unless the spec names another. */
const needsAnotherClass = (live: Service, { spec }: Service): boolean =>
  live.spec?.type === "LoadBalancer" &&
  spec?.type === "LoadBalancer" &&
  live.spec.loadBalancerClass !== spec.loadBalancerClass &&
  (spec.loadBalancerClass !== undefined || wroteSpecField(live, "loadBalancerClass"));

/** Deletes the Service only if its successor would be admitted, and would really have another class. */
const deleteForAnotherClass = Effect.fnUntraced(function* (
  server: KrbServer,
  live: Service,
  desired: Service,
) {
  const held = new Set(live.spec?.ports?.map(({ nodePort }) => nodePort));
  const ports = desired.spec?.ports?.map((port) =>
    held.has(port.nodePort) ? { ...port, nodePort: undefined } : port,
  );
  const outcome = yield* dryRun(Service, { ...desired, spec: { ...desired.spec, ports } });
  if (outcome._tag === "Admitted") {
    if (outcome.object.spec?.loadBalancerClass === live.spec?.loadBalancerClass) return;
  } else if (outcome._tag !== "OverQuota") {
    // A quota is no obstacle, since the successor takes the place of the present Service in it.
    return yield* outcome.error;
  }
  yield* deleteOwned((yield* Caches).owned.services, server, live.metadata.name);
});

export const ensureExternalService = Effect.fnUntraced(function* (server: KrbServer, desired: Service) {
  const { services } = (yield* Caches).owned;
  if (!server.spec.external) return yield* deleteOwned(services, server, desired.metadata.name);
  const live = getOwned(services, server, desired.metadata.name);
  if (live && !live.metadata.deletionTimestamp && needsAnotherClass(live, desired)) {
    yield* deleteForAnotherClass(server, live, desired);
  }
  yield* (yield* OwnedObjects).ensure(services, server, desired, keepAllocated);
});
