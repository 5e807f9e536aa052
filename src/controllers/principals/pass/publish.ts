import { isDeepStrictEqual } from "node:util";
import { Clock, Effect, Either } from "effect";
import { NO_PRUNING, RECORD_ANNOTATION } from "../../../api/names.ts";
import { Principalss } from "../../../api/principals.ts";
import type { RealmKeys } from "../../../kerberos/realm-keys.ts";
import type { KubeError } from "../../../kube/errors.ts";
import type { Secret } from "../../../kube/kind.ts";
import type { Failure } from "../../../lifecycle/failure.ts";
import { judge } from "../../../runtime/errors.ts";
import { mergePatch } from "../../../runtime/merge-patch.ts";
import { conflictMessage, type Repair } from "../../../runtime/repairs.ts";
import { publishedOf } from "../secrets/published.ts";
import { type Frame, renderSecret } from "../secrets/render.ts";
import { isPrincipalsOwner } from "../secrets/tenure.ts";
import type { World } from "../world.ts";
import { type Target, TYPE_NOT_PERMITTED } from "./admit.ts";
import { type Composition, itemsOf } from "./compose.ts";
import type { Pass } from "./context.ts";

const CONCURRENCY = 32;

export interface Write {
  readonly name: string;
  readonly existing: Secret | undefined;
  /** Absent when the Secret is to go. */
  readonly desired: Secret | undefined;
}

const compared = ({
  metadata: { labels, annotations, ownerReferences },
  data,
}: Secret): ReadonlyArray<unknown> => [data, labels, annotations, ownerReferences];

/** A Secret keeps its krb5.conf while the new one would stop one of its keytabs from logging in. */
const frameFor = ({ existing, lines }: Target, frame: Frame): Frame => {
  const conf = existing?.data?.[frame.template.krb5ConfKey];
  const harms = lines.some(
    ({ outcome }) => Either.isLeft(outcome) && outcome.left.reason === TYPE_NOT_PERMITTED,
  );
  return conf && harms ? { ...frame, krb5Conf: Buffer.from(conf, "base64").toString() } : frame;
};

/** The writes that bring the object's Secrets up to date. At rest there are none. */
export const writesFor = (
  targets: ReadonlyArray<Target>,
  failed: ReadonlySet<string>,
  frame: Frame,
  at: Omit<Composition, "existing">,
): ReadonlyArray<Write> =>
  targets.flatMap((target): ReadonlyArray<Write> => {
    const { name, existing, tenure, lines } = target;
    const hasFailure = lines.some((line) => Either.isLeft(line.outcome));
    // Adoption is all or nothing, since the Secret may be the only copy of a failing entry's keys.
    if (tenure === "Refused" || (tenure === "Adoptable" && hasFailure)) return [];
    const items = itemsOf(lines, failed, { ...at, existing });
    if (items.length === 0 && lines.length === 0) return [{ name, existing, desired: undefined }];
    // With nothing to publish, it is rewritten only to drop principals that no entry asks for any more.
    const held = (existing && publishedOf(frame.keys, existing)?.record.principals) ?? [];
    if (items.length === 0 && held.every((principal) => failed.has(principal.name))) return [];
    const desired = renderSecret(name, existing, items, frameFor(target, frame));
    return existing && isDeepStrictEqual(compared(existing), compared(desired))
      ? []
      : [{ name, existing, desired }];
  });

export const removeSecret = ({ secrets }: World, { metadata }: Secret): Effect.Effect<void, KubeError> =>
  secrets.delete(metadata, { uid: metadata.uid, resourceVersion: metadata.resourceVersion });

/** The record can differ from one repair to the next, so only that it differs counts. */
const repairOf = (existing: Secret, desired: Secret): Repair => {
  const recordIn = ({ metadata }: Secret): string | undefined => metadata.annotations?.[RECORD_ANNOTATION];
  const content = ({ data, metadata: { labels, annotations, ownerReferences } }: Secret) => ({
    data,
    metadata: { labels, annotations: { ...annotations, [RECORD_ANNOTATION]: undefined }, ownerReferences },
  });
  const repair = mergePatch(content(existing), content(desired));
  return repair ?? { record: recordIn(desired) };
};

const conflict = (name: string, repair: Repair): Failure => ({
  reason: "FieldConflict",
  message: conflictMessage(`Secret ${name}`, repair),
});

// Pods that mount an immutable Secret never see its successor, so replacing it unasked would lock them out.
const immutable = (name: string): Failure => ({
  reason: "SecretImmutable",
  message: `Secret ${name} is immutable, and has to change. Delete it: it comes back with the keys that the KDC has. Then restart the pods that mount it.`,
});

/** Gives the cause if the Secret does not now have the data that it should. */
const write = ({ world, key }: Pass, name: string, existing: Secret | undefined, desired: Secret) =>
  Effect.gen(function* () {
    const { secrets, repairs, events, objects } = world;
    const now = yield* Clock.currentTimeMillis;
    const repair = existing && repairOf(existing, desired);
    if (existing?.immutable && repair?.["data"]) return immutable(name);
    if (repair && repairs.delayedUntil(existing.metadata.uid!, repair, now)) {
      const cause = conflict(name, repair);
      if (!repair["metadata"] || repair["data"]) return cause;
      // The keytabs work whatever the labels say.
      const object = objects.get(key);
      if (object) yield* events.warning(Principalss, object, cause.reason, cause.message);
      return undefined;
    }
    const stored = yield* existing ? secrets.replace(desired) : secrets.create(desired);
    if (repair) repairs.made(existing.metadata.uid!, repair, now);
    const altered = Object.entries(desired.data!).filter(([file, value]) => stored.data?.[file] !== value);
    return altered.length > 0 ? conflict(name, { data: Object.fromEntries(altered) }) : undefined;
  }).pipe(
    Effect.catchAll((error) => {
      const { readiness } = judge(error);
      return readiness?.state === "Stalled" ? Effect.succeed<Failure>(readiness) : Effect.fail(error);
    }),
  );

/** Gives the Secrets that could not be written for good. No failure holds up the other writes. */
export const publish = (
  pass: Pass,
  keys: RealmKeys,
  writes: ReadonlyArray<Write>,
): Effect.Effect<ReadonlyMap<string, Failure>, KubeError> =>
  Effect.gen(function* () {
    const { world } = pass;
    const refused = new Map<string, Failure>();
    const each = { concurrency: writes.length > 1 ? CONCURRENCY : 1, discard: true } as const;
    yield* Effect.validateAll(
      writes.filter(({ desired }) => desired),
      ({ name, existing, desired }) =>
        Effect.map(write(pass, name, existing, desired!), (cause) => cause && refused.set(name, cause)),
      each,
    ).pipe(Effect.mapError(([first]) => first));
    // An entry's old Secret goes only once its new one is written. One of another realm may be any entry's.
    const namesIn = (secret: Secret): ReadonlyArray<string> | undefined =>
      publishedOf(keys, secret)?.record.principals.map(({ name }) => name);
    const stranded = new Set(
      writes.filter(({ name }) => refused.has(name)).flatMap(({ desired }) => namesIn(desired!) ?? []),
    );
    const isNeeded = (secret: Secret): boolean =>
      stranded.size > 0 && (namesIn(secret)?.some((name) => stranded.has(name)) ?? true);
    const leftovers = writes.filter(({ existing, desired }) => !desired && !isNeeded(existing!));
    yield* Effect.forEach(leftovers, ({ existing }) => removeSecret(world, existing!), each);
    return refused;
  });

/** Keeps the garbage collector and Argo CD away from Secrets that are to outlive their object. */
export const detach = ({ secrets }: World, owned: ReadonlyArray<Secret>): Effect.Effect<void, KubeError> =>
  Effect.forEach(
    owned.filter(({ metadata }) => metadata.ownerReferences?.some(isPrincipalsOwner)),
    ({ metadata }) =>
      secrets.patch(metadata, {
        metadata: {
          resourceVersion: metadata.resourceVersion,
          ownerReferences: metadata.ownerReferences?.filter((owner) => !isPrincipalsOwner(owner)),
          annotations: NO_PRUNING,
        },
      }),
    { concurrency: CONCURRENCY, discard: true },
  );
