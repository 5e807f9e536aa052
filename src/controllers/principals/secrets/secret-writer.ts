import { Clock, Effect } from "effect";
import { NO_PRUNING, RECORD_ANNOTATION } from "../../../api/names.ts";
import { Principalss } from "../../../api/principals.ts";
import type { RealmKeys } from "../../../kerberos/realm-keys.ts";
import type { KubeError } from "../../../kube/errors.ts";
import type { Secret } from "../../../kube/kind.ts";
import type { ObjectKey } from "../../../kube/object.ts";
import type { Failure } from "../../../lifecycle/failure.ts";
import { forEachAtOnce } from "../../../runtime/concurrency.ts";
import { judge } from "../../../runtime/errors.ts";
import { Events } from "../../../runtime/events.ts";
import { mergePatch } from "../../../runtime/merge-patch.ts";
import { conflictMessage, type Repair, Repairs } from "../../../runtime/repairs.ts";
import { ClusterState } from "../cluster-state.ts";
import { KeytabSecret } from "./keytab-secret.ts";
import { isPrincipalsOwner } from "./ownership.ts";
import type { SecretWrite } from "./writes.ts";

const CONCURRENCY = 32;

/** The difference between two Secrets. The record changes with every write, so it counts only if nothing else differs. */
const repairOf = (existing: Secret, desired: Secret): Repair => {
  const content = ({ data, metadata: { labels, annotations, ownerReferences } }: Secret) => ({
    data,
    metadata: { labels, annotations: { ...annotations, [RECORD_ANNOTATION]: undefined }, ownerReferences },
  });
  return (
    mergePatch(content(existing), content(desired)) ?? {
      record: desired.metadata.annotations?.[RECORD_ANNOTATION],
    }
  );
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

const makeSecretWriter = Effect.gen(function* () {
  const [{ secrets, objects, secretsOf }, events] = yield* Effect.all([ClusterState, Events]);
  const repairs = new Repairs();

  /** Returns the failure if the Secret does not have the desired data afterwards, and a retry would not help. */
  const put = (owner: ObjectKey, existing: Secret | undefined, desired: Secret) =>
    Effect.gen(function* () {
      const { name } = desired.metadata;
      const now = yield* Clock.currentTimeMillis;
      const repair = existing && repairOf(existing, desired);
      if (existing?.immutable && repair?.["data"]) return immutable(name);
      if (repair && repairs.delayedUntil(existing.metadata.uid!, repair, now)) {
        const failure = conflict(name, repair);
        if (!repair["metadata"] || repair["data"]) return failure;
        // Only labels or annotations differ, and the keytabs work whatever those say.
        const object = objects.get(owner);
        if (object) yield* events.warning(Principalss, object, failure.reason, failure.message);
        return undefined;
      }
      const stored = yield* existing ? secrets.replace(desired) : secrets.create(desired);
      if (repair) repairs.made(existing.metadata.uid!, repair, now);
      // An admission webhook may have changed the data on its way in.
      const altered = Object.entries(desired.data!).filter(([file, value]) => stored.data?.[file] !== value);
      return altered.length > 0 ? conflict(name, { data: Object.fromEntries(altered) }) : undefined;
    }).pipe(
      Effect.catchAll((error) => {
        const { readiness } = judge(error);
        return readiness?.state === "Stalled" ? Effect.succeed<Failure>(readiness) : Effect.fail(error);
      }),
    );

  const remove = (all: ReadonlyArray<KeytabSecret>): Effect.Effect<void, KubeError> =>
    forEachAtOnce(all, CONCURRENCY, ({ secret: { metadata } }) =>
      secrets.delete(metadata, { uid: metadata.uid, resourceVersion: metadata.resourceVersion }),
    );

  /** Returns the failures by the Secret's name. No failure stops the other writes. */
  const write = (
    owner: ObjectKey,
    keys: RealmKeys,
    writes: ReadonlyArray<SecretWrite>,
  ): Effect.Effect<ReadonlyMap<string, Failure>, KubeError> =>
    Effect.gen(function* () {
      const failures = new Map<string, Failure>();
      const errors: Array<KubeError> = [];
      yield* forEachAtOnce(
        writes.filter(({ desired }) => desired),
        CONCURRENCY,
        ({ name, existing, desired }) =>
          Effect.match(put(owner, existing?.secret, desired!), {
            onSuccess: (failure) => failure && failures.set(name, failure),
            onFailure: (error) => errors.push(error),
          }),
      );
      if (errors[0]) return yield* errors[0];
      // An entry's old Secret is deleted only once its new one is written. One of another realm may be any entry's.
      const unwritten = new Set(
        writes
          .filter(({ name }) => failures.has(name))
          .flatMap(({ desired }) => new KeytabSecret(desired!).namesIn(keys)),
      );
      const isNeeded = (old: KeytabSecret): boolean =>
        unwritten.size > 0 && (!old.verify(keys) || old.namesIn(keys).some((name) => unwritten.has(name)));
      yield* remove(
        writes.flatMap(({ existing, desired }) => (desired || isNeeded(existing!) ? [] : [existing!])),
      );
      return failures;
    });

  /** Keeps the garbage collector and Argo CD from deleting the Secrets that are to outlive their object. */
  const orphan = (owner: ObjectKey): Effect.Effect<void, KubeError> => {
    const owned = secretsOf(owner).filter(({ secret }) =>
      secret.metadata.ownerReferences?.some(isPrincipalsOwner),
    );
    const patch = ({ secret: { metadata } }: KeytabSecret) => {
      const ownerReferences = metadata.ownerReferences?.filter((one) => !isPrincipalsOwner(one));
      return secrets.patch(metadata, {
        metadata: { resourceVersion: metadata.resourceVersion, ownerReferences, annotations: NO_PRUNING },
      });
    };
    return forEachAtOnce(owned, CONCURRENCY, patch);
  };

  return { write, remove, orphan };
});

/** Makes every write to a keytab Secret. */
export class SecretWriter extends Effect.Service<SecretWriter>()("SecretWriter", {
  effect: makeSecretWriter,
}) {}
