import { Clock, Effect, Either } from "effect";
import { FINALIZER } from "../../../api/names.ts";
import { Principalss, type StoredPrincipals } from "../../../api/principals.ts";
import type { KubeError } from "../../../kube/errors.ts";
import type { Kube } from "../../../kube/kube.ts";
import type { BackendError } from "../../../realm/backend.ts";
import type { Events } from "../../../runtime/events.ts";
import { addFinalizer, hasFinalizer } from "../../../runtime/finalizer.ts";
import { ownerReference } from "../../../runtime/owners.ts";
import { concernedWith } from "../claims.ts";
import type { Desk } from "../directory.ts";
import { recordHeaderOf } from "../secrets/record.ts";
import type { Frame } from "../secrets/render.ts";
import type { Plan } from "../spec/entries.ts";
import type { ParsedSpec } from "../spec/parse.ts";
import { handledRequestsOf, requestsOf } from "../spec/requests.ts";
import { heldBy, openRecords, planFor, secretsOf } from "../world.ts";
import { admit } from "./admit.ts";
import { conclude } from "./conclude.ts";
import { claimantOf, type Pass } from "./context.ts";
import { deliver, type Delivery } from "./deliver.ts";
import { findSecrets, loadPasswords, refreshNamespace } from "./observe.ts";
import { isReady } from "./status.ts";

const frameOf = (
  { world, key }: Pass,
  object: StoredPrincipals,
  { spec, server }: ParsedSpec,
  { realm }: Desk,
): Frame => {
  const [asked, before] = [requestsOf(object), handledRequestsOf(object, () => secretsOf(world, key))];
  return {
    keys: realm.keys,
    server,
    namespace: object.metadata.namespace!,
    owner: ownerReference(Principalss, object),
    retain: spec.deletionPolicy === "Retain",
    template: spec.secretTemplate,
    krb5Conf: realm.krb5Conf,
    handled: { rotate: asked.rotate ?? before.rotate, rekey: asked.rekey ?? before.rekey },
  };
};

/**
 * With the Secrets rewritten, what they no longer hold can be revoked, and a staged key's wait begins.
 * Says whether that changed keys which the Secrets have yet to get.
 */
const followUp = (
  { world, wake, key, urgent }: Pass,
  desk: Desk,
  namespace: string,
  plan: Plan,
  delivery: Delivery,
) =>
  Effect.gen(function* () {
    const open = [...delivery.verdicts].filter(
      ([name, verdict]) => !plan.wanted.has(name) || (verdict._tag === "Ours" && verdict.progress),
    );
    const { verdicts, changed } = yield* desk.converge({
      names: open.map(([name]) => name),
      by: key,
      urgent,
    });
    for (const [name, verdict] of verdicts) delivery.verdicts.set(name, verdict);
    for (const name of changed) delivery.changed.add(name);

    // Sharers that are not Ready, or are in a rotation, may have been waiting for these Secrets.
    const isWaiting = ({ status }: Partial<StoredPrincipals> = {}): boolean =>
      status !== undefined && (!status.processed || status.rotation?.phase === "Staged");
    const sharers = new Set(
      [...delivery.verdicts.keys()].flatMap((name) => concernedWith(desk, namespace, name)),
    );
    wake.now([...sharers].filter((other) => other !== key && isWaiting(world.objects.get(other))));
    return [...changed].some((name) => plan.wanted.has(name));
  });

/** The KDC first, then the Secrets, then revocation, then the status. A kill between any two loses nothing. */
export const serve = (
  pass: Pass,
  object: StoredPrincipals,
  reading: ParsedSpec,
  desk: Desk,
): Effect.Effect<{ wakeAt?: number }, KubeError | BackendError, Kube | Events> =>
  Effect.gen(function* () {
    const { world, key } = pass;
    const namespace = object.metadata.namespace!;
    const forbidden = reading.statefulSets.length > 0 && world.statefulSets.failure(namespace);
    if (forbidden) yield* forbidden;

    openRecords(world, desk.realm, namespace);
    const plan = planFor(desk, object, reading);
    yield* refreshNamespace(desk, namespace, plan);
    const [current, existing] = yield* Effect.all(
      [addFinalizer(world.objects, object, FINALIZER), findSecrets(world, namespace, reading.targets)],
      { concurrency: hasFinalizer(object, FINALIZER) ? 1 : 2 },
    );
    yield* loadPasswords(world, namespace, plan);

    // The announcement that the server is down has queued another pass.
    if (desk.realm.revokesOnly) return {};

    const who = { view: desk, namespace, spec: reading.spec, claimant: claimantOf(pass, object, desk) };
    const frame = frameOf(pass, object, reading, desk);
    const isCurrent = (): boolean => world.objects.get(key) === current;
    // Read while the Secrets still tell: a sharer that also leaves may be making this object the holder.
    const realms = new Set(secretsOf(world, key).map((secret) => recordHeaderOf(secret)?.realmId));
    const elsewhere = pass.directory
      .desks()
      .filter((other) => other !== desk && realms.has(other.realm.keys.id));
    const left = new Map(elsewhere.map((other) => [other, heldBy(other, key)]));
    const delivery = yield* deliver(pass, {
      desk,
      who,
      admission: admit(plan, existing, who),
      frame,
      isCurrent,
    });
    if (delivery.overtaken) return {};

    const behind = delivery.wrote && (yield* followUp(pass, desk, namespace, plan, delivery));
    for (const other of pass.directory.desks()) {
      const names = other === desk ? [] : [...(left.get(other) ?? []), ...other.ledger.heldBy(key)];
      if (names.length > 0) yield* other.converge({ names, by: key });
    }
    const now = yield* Clock.currentTimeMillis;
    if (behind) return { wakeAt: now };

    if (!isReady(object)) yield* desk.realm.backend.replicated;
    const wakeAt = yield* conclude(pass, object, { reading, plan, delivery, handled: frame.handled });
    // No watch tells of a quota or a permission that was mended.
    const failing =
      delivery.lines.some((line) => Either.isLeft(line.outcome)) ||
      [...delivery.verdicts.values()].some(
        (verdict) => verdict._tag === "Refused" || (verdict._tag === "Ours" && verdict.postponed),
      );
    return { wakeAt: failing ? Math.min(wakeAt ?? Infinity, now + world.objects.resyncMs) : wakeAt };
  });
