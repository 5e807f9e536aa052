import { Clock, Effect } from "effect";
import { sameKey } from "../../../kerberos/keys.ts";
import type { KubeError } from "../../../kube/errors.ts";
import type { Secret } from "../../../kube/kind.ts";
import { refOf } from "../../../kube/object.ts";
import type { BackendError } from "../../../realm/backend.ts";
import { concernedWith } from "../claims.ts";
import type { Desk } from "../directory.ts";
import { carriedItem } from "../secrets/items.ts";
import { publishedKeys, publishedOf } from "../secrets/published.ts";
import type { RecordedPrincipal } from "../secrets/record.ts";
import { withItems } from "../secrets/render.ts";
import type { Outcome } from "../steward.ts";
import { heldBy, secretsOf } from "../world.ts";
import { type Composition, keptItem, servable } from "./compose.ts";
import type { Pass } from "./context.ts";
import { publish } from "./publish.ts";

/** The Secret with the KDC's keys, if it holds a keytab that no longer logs in, or is to follow a rotation. */
const caughtUp = (secret: Secret, rotates: boolean, at: Composition): Secret | undefined => {
  const published = publishedOf(at.keys, secret);
  const isStale = (recorded: RecordedPrincipal): boolean => {
    const managed = recorded.keytabs && servable(at, recorded.name);
    const active = managed?.principal.keys[0];
    if (!managed || !active) return false;
    if (rotates && managed.state.life.staged?.nonce !== recorded.life.staged?.nonce) return true;
    return !publishedKeys(secret, recorded).some((key) => sameKey(key, active));
  };
  if (!published?.intact || !published.record.principals.some(isStale)) return undefined;
  const items = published.record.principals.map(
    (recorded) =>
      (isStale(recorded) ? keptItem(secret, recorded, at) : undefined) ?? carriedItem(secret, recorded),
  );
  return withItems(secret, at.keys, published.record, items);
};

/**
 * Decides on what the object has in each realm, which disables what it no longer asks for. Every realm is
 * tried before a failure in one is passed on.
 */
export const convergeHeld = (
  { directory, key, urgent }: Pass,
  more: (desk: Desk) => Iterable<string> = () => [],
): Effect.Effect<ReadonlyArray<readonly [Desk, Outcome]>, BackendError> =>
  Effect.validateAll(directory.desks(), (desk) =>
    Effect.map(
      desk.converge({ names: [...more(desk), ...heldBy(desk, key)], by: key, urgent }),
      (outcome) => [desk, outcome] as const,
    ),
  ).pipe(Effect.mapError(([first]) => first));

/**
 * For an object that is suspended, undecodable or absent. Its Secrets still refill the KDC, and a
 * sharer's rekey still reaches them. A retained Secret also follows a sharer's rotation.
 */
export const hold = (pass: Pass): Effect.Effect<void, KubeError | BackendError> =>
  Effect.gen(function* () {
    const { world, wake, key } = pass;
    for (const [desk, { verdicts }] of yield* convergeHeld(pass)) {
      if (verdicts.size === 0) continue;
      const at = {
        keys: desk.realm.keys,
        namespace: refOf(key).namespace!,
        verdicts,
        now: yield* Clock.currentTimeMillis,
      };
      for (const existing of secretsOf(world, key)) {
        const desired = caughtUp(existing, !world.objects.get(key), { ...at, existing });
        if (!desired) continue;
        yield* desk.realm.backend.replicated;
        const refused = yield* publish(pass, at.keys, [{ name: existing.metadata.name, existing, desired }]);
        for (const { message } of refused.values()) yield* Effect.logWarning(message);
        if (refused.size > 0) continue;
        wake.now([...verdicts.keys()].flatMap((name) => concernedWith(desk, at.namespace, name)));
      }
    }
  });
