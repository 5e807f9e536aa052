import { Clock, Effect, Either, Redacted, Schedule } from "effect";
import { KrbServers } from "../api/krb-server.ts";
import { RESTORING_ANNOTATION } from "../api/names.ts";
import type { KadminError } from "../backends/managed/kadmin/error.ts";
import { Kadmin, type Target } from "../backends/managed/kadmin/kadmin.ts";
import { keysOf, newRealmSecret, realmSecretRef } from "../backends/managed/realm-secret.ts";
import { freshestOf } from "../backends/managed/replicas/seed-source.ts";
import { inspectReplicas } from "../backends/managed/replicas/volumes.ts";
import type { KubeError } from "../kube/errors.ts";
import { Secret } from "../kube/kind.ts";
import { Kube } from "../kube/kube.ts";
import { keyOf } from "../kube/object.ts";
import type { CheckedBackup } from "./format.ts";
import { findReplicas, type FoundServer } from "./lookup.ts";
import { keepRevocations, readCurrentDatabase } from "./revocations.ts";

/** The annotation's value, which says which backup a paused server waits for. */
export const fingerprintOf = ({ keys, dump }: CheckedBackup): string =>
  keys.mac("restore", Redacted.value(dump));

export const hasSeed = (secret: Secret, { realm, keys }: CheckedBackup): boolean =>
  Either.getOrUndefined(keysOf(realm, secret))?.id === keys.id;

const writeSecret = (server: FoundServer, backup: CheckedBackup) =>
  Effect.gen(function* () {
    const kube = yield* Kube;
    const ref = realmSecretRef(server);
    const secret = yield* kube.get(Secret, ref);
    if (!secret) return yield* createSecret(server, backup);
    if (hasSeed(secret, backup)) return;
    yield* kube.patch(Secret, ref, { data: { seed: Redacted.value(backup.seed).toString("base64") } });
  });

/** A user's own Secret gets none of the labels that would make it the operator's to delete. */
export const createSecret = (
  server: FoundServer,
  { seed }: CheckedBackup,
): Effect.Effect<void, KubeError, Kube> => {
  const secret = newRealmSecret(server, seed);
  const metadata = server.spec.realmSecretRef ? realmSecretRef(server) : secret.metadata;
  return Effect.flatMap(Kube, (kube) => Effect.asVoid(kube.create(Secret, { ...secret, metadata })));
};

const SHOWN = 50;

const listing = (names: ReadonlyArray<string>): string =>
  names.slice(0, SHOWN).join(", ") + (names.length > SHOWN ? ` and ${names.length - SHOWN} more` : "");

/** What the new database is to hold, given what the KDCs hold now. */
const contentsFor = (
  server: FoundServer,
  primary: Target,
  { keys, dump, principals: stored }: CheckedBackup,
  report: (step: string) => Effect.Effect<void>,
) =>
  Effect.gen(function* () {
    const replicas = yield* inspectReplicas(yield* findReplicas(server));
    const replaced = yield* readCurrentDatabase(primary, replicas, keys);
    const { principals, stayDisabled, enabledAgain } = keepRevocations(
      stored,
      replaced,
      yield* Clock.currentTimeMillis,
    );
    if (stayDisabled.length > 0)
      yield* report(`These were disabled after the backup, and stay so: ${listing(stayDisabled)}`);
    if (enabledAgain.length > 0) {
      yield* report(
        `Warning: the backup enables these again, which are now absent or disabled: ${listing(enabledAgain)}`,
      );
    }
    if (!replaced) {
      yield* report(
        "No KDC has a database of this realm, so what was revoked after the backup may be enabled again. See: krb-operator status",
      );
    }
    return { keys, base: dump, principals, replicaEpoch: freshestOf(replicas, keys.id)?.freshness.epoch };
  });

/** Replaces the database and the realm Secret while the server is paused. A failure leaves it paused. */
export const replaceRealm = (
  server: FoundServer,
  primary: Target,
  backup: CheckedBackup,
  report: (step: string) => Effect.Effect<void>,
): Effect.Effect<void, KadminError | KubeError, Kube | Kadmin> =>
  Effect.gen(function* () {
    const [kube, kadmin] = yield* Effect.all([Kube, Kadmin]);
    const pause = (value: string | null) =>
      kube.patch(KrbServers, server.metadata, {
        metadata: { annotations: { [RESTORING_ANNOTATION]: value } },
      });
    yield* report(`Pausing ${keyOf(server.metadata)}. If this is interrupted, run it again`);
    yield* pause(fingerprintOf(backup));

    const contents = yield* contentsFor(server, primary, backup, report);
    yield* report("Replacing the database and the realm Secret");
    // Until the operator has seen the pause, it can take the session back.
    yield* Effect.retry(kadmin.replace(primary, contents), {
      times: 2,
      schedule: Schedule.spaced("1 second"),
    });
    yield* writeSecret(server, backup);
    yield* pause(null);
  });
