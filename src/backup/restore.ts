import { type Duration, Effect } from "effect";
import { RESTORING_ANNOTATION } from "../api/names.ts";
import type { KadminError } from "../backends/managed/kadmin/error.ts";
import { Kadmin } from "../backends/managed/kadmin/kadmin.ts";
import { SYSTEM_ATTRIBUTE } from "../backends/managed/system-principals.ts";
import { type Dump, recordsOf } from "../kerberos/dump.ts";
import { parseEntry } from "../kerberos/entry.ts";
import { stringsOf } from "../kerberos/tagged-data.ts";
import type { KubeError } from "../kube/errors.ts";
import type { Secret } from "../kube/kind.ts";
import type { Kube } from "../kube/kube.ts";
import { keyOf, type Ref } from "../kube/object.ts";
import { namespaceOf } from "../lifecycle/state.ts";
import { BackupError } from "./errors.ts";
import type { CheckedBackup } from "./format.ts";
import { awaitPrimary, awaitServing, findPrimary, findServer, type FoundServer, poll } from "./lookup.ts";
import { createRealmSecrets, mustChange, readRealmSecrets } from "./realm-secret.ts";
import { fingerprintOf, replaceRealm, report } from "./replace.ts";

const secretProblem = (server: FoundServer, secret: Secret, replace: boolean): string | undefined => {
  const differs = `The realm Secret ${secret.metadata.name} differs from the backup's`;
  if (secret.immutable) return `${differs}, and is immutable. Delete it, and restore again.`;
  return server.spec.realmSecretRef && !replace
    ? `${differs}, and is your own (spec.realmSecretRef). Add --replace to overwrite it.`
    : undefined;
};

/** The namespaces in the backup that this server does not serve. Their principals would be revoked. */
const ungrantedNamespaces = ({ metadata, spec }: FoundServer, { principals }: CheckedBackup) => {
  if (spec.grants?.some((grant) => grant.namespaceSelector)) return [];
  const granted = (spec.grants ?? []).flatMap((grant) => grant.namespaces ?? []);
  const served = new Set([metadata.namespace, ...granted]);
  const owners = [...principals.values()].flatMap((one) => (one.enabled && namespaceOf(one)) || []);
  return [...new Set(owners)].filter((namespace) => !served.has(namespace));
};

const SHOWN = 3;

/** Lists the principals other than MIT's and the server's own. It decrypts nothing, so any dump works. */
export const usersOf = (realm: string, dump: Dump): Array<string> =>
  recordsOf(dump)
    .flatMap((line) => parseEntry(line) ?? [])
    .filter(({ data }) => stringsOf(data)[SYSTEM_ATTRIBUTE] === undefined)
    .map(({ name }) => name)
    .filter((name) => name !== `K/M@${realm}` && name !== `kadmin/history@${realm}`);

/** Fails unless the primary is known to have no principals but the server's own. */
const refuseIfInUse = ({ metadata, spec }: FoundServer, timeout: Duration.Duration) =>
  Effect.gen(function* () {
    const refusal = (why: string) =>
      new BackupError(`${keyOf(metadata)} ${why} Add --replace to replace its database.`);
    const session = yield* (yield* Kadmin).openReadOnly(yield* awaitPrimary(metadata, timeout));

    // A primary without a database may be about to get principals from replicas and Secrets.
    const filled = Effect.map(session.volume, (volume) => (volume._tag === "Filled" ? volume : undefined));
    yield* poll(filled, timeout, () => refusal("has no database yet, so its principals are not known."));

    const users = usersOf(spec.realm, yield* session.dump);
    if (users.length === 0) return;
    const names = users.slice(0, SHOWN).join(", ") + (users.length > SHOWN ? ", ..." : "");
    return yield* refusal(`has ${users.length} principal${users.length === 1 ? "" : "s"} (${names}).`);
  }).pipe(
    Effect.catchTag(
      "BackendError",
      ({ message }) =>
        new BackupError(
          `Cannot tell whether ${keyOf(metadata)} has principals. Add --replace to replace its database anyway. ${message}`,
        ),
    ),
    Effect.scoped,
  );

/**
 * Pauses the server, replaces its database and its realm Secret, and resumes it. Every step can be
 * repeated and an interruption leaves the server paused, so running this again finishes the restore.
 * `replace` allows replacing a realm that has principals, and `timeout` limits each wait.
 */
export const restoreBackup = (
  ref: Ref,
  backup: CheckedBackup,
  { replace, timeout }: { readonly replace: boolean; readonly timeout: Duration.Duration },
): Effect.Effect<void, BackupError | KadminError | KubeError, Kube | Kadmin> =>
  Effect.gen(function* () {
    const server = yield* findServer(ref);
    if (server.spec.realm !== backup.realm)
      return yield* new BackupError(
        `The backup is of the realm ${backup.realm}, but ${keyOf(ref)} serves ${server.spec.realm}.`,
      );
    if (server.metadata.deletionTimestamp) {
      return yield* new BackupError(`KrbServer ${keyOf(ref)} is being deleted.`);
    }
    // An interrupted run with this backup has passed the checks, and may have loaded the principals itself.
    const allowed = replace || server.metadata.annotations?.[RESTORING_ANNOTATION] === fingerprintOf(backup);

    const secrets = yield* readRealmSecrets(server);
    const { realm: secret } = secrets;
    const problem =
      secret &&
      mustChange(server, { ...secrets, realm: secret }, backup) &&
      secretProblem(server, secret, allowed);
    if (problem) return yield* new BackupError(problem);
    if (!secret && !(yield* findPrimary(ref))) {
      yield* report("Creating the realm Secret, without which the server cannot start");
      // For a new server, the operator may create the Secret first.
      yield* Effect.catchIf(
        createRealmSecrets(server, backup.generations),
        ({ status }) => status === 409,
        () => Effect.void,
      );
    }
    if (!allowed) yield* refuseIfInUse(server, timeout);
    for (const namespace of ungrantedNamespaces(server, backup)) {
      yield* report(
        `Warning: principals of the namespace ${namespace} will be disabled: it is not in spec.grants`,
      );
    }

    const primary = yield* awaitPrimary(ref, timeout);
    const restarts = !(yield* findPrimary(ref, backup.keys.id));
    yield* replaceRealm(server, primary, backup);
    // A changed realm Secret makes the operator replace the pod, which loses a database in an emptyDir.
    if (restarts && server.spec.storage.type === "Ephemeral") {
      yield* report(
        "Waiting for the primary to restart, since its ephemeral storage must then be filled again",
      );
      yield* replaceRealm(server, yield* awaitPrimary(ref, timeout, backup.keys.id), backup);
    }

    if (server.spec.suspend)
      return yield* report("The server is suspended: set spec.suspend to false to finish");
    yield* report("Waiting until every KDC serves it");
    yield* awaitServing(ref, backup.keys.id, timeout);
  });
