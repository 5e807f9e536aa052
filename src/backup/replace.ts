import { Clock, Console, Effect, Either, Redacted, Schedule } from "effect";
import { KrbServers } from "../api/krb-server.ts";
import { RESTORING_ANNOTATION } from "../api/names.ts";
import type { KadminError } from "../backends/managed/kadmin/error.ts";
import { Kadmin, type Target } from "../backends/managed/kadmin/kadmin.ts";
import { freshestOf } from "../backends/managed/replicas/fill-source.ts";
import { dumpReplica, inspectReplicas } from "../backends/managed/replicas/volumes.ts";
import { podHostsIn, podPrincipals, realmPrincipals } from "../backends/managed/system-principals.ts";
import { overlaid, switchedPrincipals } from "../backends/managed/system-switch.ts";
import { readDump } from "../kerberos/dump.ts";
import { statedGenerationOf } from "../kerberos/master-keys.ts";
import { keysOf, type RealmKeys } from "../kerberos/realm-keys.ts";
import type { KubeError } from "../kube/errors.ts";
import { Kube } from "../kube/kube.ts";
import { keyOf } from "../kube/object.ts";
import type { BackupError } from "./errors.ts";
import type { CheckedBackup } from "./format.ts";
import { findReplicas, type FoundServer } from "./lookup.ts";
import { readRealmSecrets, restoredGenerations, writeRealmSecrets } from "./realm-secret.ts";
import { keepRevocations } from "./revocations.ts";

export const report = (step: string): Effect.Effect<void> => Console.error(`${step}.`);

/** The value of the restoring annotation. It identifies the backup for which a server was paused. */
export const fingerprintOf = ({ keys, dump }: CheckedBackup): string =>
  keys.mac("restore", Redacted.value(dump));

const SHOWN = 50;

const listing = (names: ReadonlyArray<string>): string =>
  names.slice(0, SHOWN).join(", ") + (names.length > SHOWN ? ` and ${names.length - SHOWN} more` : "");

/** Gives undefined if the primary has another realm's database, none, or one that cannot be read. */
const dumpPrimary = (primary: Target, keys: RealmKeys) =>
  Effect.gen(function* () {
    const pod = yield* (yield* Kadmin).openReadOnly(primary);
    const volume = yield* pod.volume;
    const isOurs = volume._tag === "Filled" && volume.realmId === keys.id;
    return isOurs && !(yield* pod.checkDatabase) ? yield* pod.dump : undefined;
  }).pipe(Effect.scoped);

/** The new database is the backup plus later revocations, read from the primary or else the freshest replica. */
const contentsFor = (server: FoundServer, primary: Target, backup: CheckedBackup, keys: RealmKeys) =>
  Effect.gen(function* () {
    const replica = freshestOf(yield* inspectReplicas(yield* findReplicas(server)), keys.id);
    const current = (yield* dumpPrimary(primary, keys)) ?? (replica && (yield* dumpReplica(replica.kdc)));
    // With the realm Secret, the keys of a database that has rotated since the backup are lost too.
    const replaced = current && Either.getOrUndefined(readDump(keys, current));
    const now = yield* Clock.currentTimeMillis;
    const { principals, stayDisabled, enabledAgain, madeAnew } = keepRevocations(
      backup.principals,
      replaced,
      now,
    );
    if (stayDisabled.length > 0)
      yield* report(`These were disabled after the backup, and stay so: ${listing(stayDisabled)}`);
    if (enabledAgain.length > 0) {
      yield* report(
        `Warning: the backup enables these again, which are now absent or disabled: ${listing(enabledAgain)}`,
      );
    }
    if (madeAnew.length > 0) {
      yield* report(
        `Warning: these were made anew after the backup, and get the keys of their present keytab Secrets back unless those are deleted: ${listing(madeAnew)}`,
      );
    }
    if (!replaced) {
      yield* report(
        "No KDC has a database of this realm that can be read, so what was revoked after the backup may be enabled again. See: krb-operator status",
      );
    }
    const hosts = podHostsIn(backup.principals.values());
    const switched = switchedPrincipals(keys, overlaid(backup.principals, principals), [
      ...realmPrincipals(keys),
      ...podPrincipals(keys, hosts),
    ]);
    return {
      keys,
      base: backup.dump,
      principals: [...principals, ...switched],
      replicaEpoch: replica?.freshness.epoch,
    };
  });

const generationsAfter = (server: FoundServer, primary: Target, backup: CheckedBackup) =>
  Effect.gen(function* () {
    const entry = yield* Effect.flatMap((yield* Kadmin).openReadOnly(primary), (pod) => pod.masterEntry);
    const inUse = entry ? statedGenerationOf(entry) : backup.keys.generation;
    return restoredGenerations(server, yield* readRealmSecrets(server), backup, inUse);
  }).pipe(Effect.scoped);

/** Replaces the database and the realm Secret while the server is paused. A failure leaves it paused. */
export const replaceRealm = (
  server: FoundServer,
  primary: Target,
  backup: CheckedBackup,
): Effect.Effect<void, BackupError | KadminError | KubeError, Kube | Kadmin> =>
  Effect.gen(function* () {
    const [kube, kadmin] = yield* Effect.all([Kube, Kadmin]);
    const pause = (value: string | null) =>
      kube.patch(KrbServers, server.metadata, {
        metadata: { annotations: { [RESTORING_ANNOTATION]: value } },
      });
    yield* report(`Pausing ${keyOf(server.metadata)}. If this is interrupted, run it again`);
    yield* pause(fingerprintOf(backup));

    const generations = yield* generationsAfter(server, primary, backup);
    const contents = yield* contentsFor(server, primary, backup, keysOf(backup.realm, generations));
    yield* report("Replacing the database and the realm Secret");
    // Until the operator has seen the pause, it may open a new kadmin session, which ends this one.
    yield* Effect.retry(kadmin.replace(primary, contents), {
      times: 2,
      schedule: Schedule.spaced("1 second"),
    });
    yield* writeRealmSecrets(server, generations);
    yield* pause(null);
  });
