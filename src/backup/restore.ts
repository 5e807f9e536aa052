import { type Duration, Effect } from "effect";
import { RESTORING_ANNOTATION } from "../api/names.ts";
import type { KadminError } from "../backends/managed/kadmin/error.ts";
import type { Kadmin } from "../backends/managed/kadmin/kadmin.ts";
import { realmSecretRef } from "../backends/managed/realm-secret.ts";
import type { KubeError } from "../kube/errors.ts";
import { Secret } from "../kube/kind.ts";
import { Kube } from "../kube/kube.ts";
import { keyOf, type Ref } from "../kube/object.ts";
import { namespaceOf } from "../lifecycle/state.ts";
import { BackupError } from "./errors.ts";
import type { CheckedBackup } from "./format.ts";
import { refuseIfInUse } from "./in-use.ts";
import { findPrimary, findServer, type FoundServer } from "./lookup.ts";
import { createSecret, fingerprintOf, hasSeed, replaceRealm } from "./replace.ts";
import { awaitPrimary, awaitServing } from "./waits.ts";

export interface RestoreOptions {
  readonly server: Ref;
  readonly backup: CheckedBackup;
  /** Whether a realm that has principals may be replaced. */
  readonly replace: boolean;
  /** For each wait on the cluster. */
  readonly timeout: Duration.Duration;
  readonly report: (step: string) => Effect.Effect<void>;
}

const secretProblem = (server: FoundServer, secret: Secret, replace: boolean): string | undefined => {
  const differs = `The realm Secret ${secret.metadata.name} differs from the backup's`;
  if (secret.immutable) return `${differs}, and is immutable. Delete it, and restore again.`;
  return server.spec.realmSecretRef && !replace
    ? `${differs}, and is your own (spec.realmSecretRef). Add --replace to overwrite it.`
    : undefined;
};

/** A forgotten `grants`, or a server that has moved, would revoke what was just restored. */
const ungrantedNamespaces = (
  { metadata, spec }: FoundServer,
  { principals }: CheckedBackup,
): Array<string> => {
  if (spec.grants?.some((grant) => grant.namespaceSelector)) return [];
  const served = new Set([
    metadata.namespace,
    ...(spec.grants ?? []).flatMap((grant) => grant.namespaces ?? []),
  ]);
  const owners = [...principals.values()].flatMap((one) => (one.enabled && namespaceOf(one)) || []);
  return [...new Set(owners)].filter((namespace) => !served.has(namespace));
};

/**
 * Pauses the server, replaces its database and its realm Secret, and lets it go on. Every step can be
 * repeated, and the pause outlasts an interruption, so the remedy for one is to run this again.
 */
export const restore = ({
  server: ref,
  backup,
  replace,
  timeout,
  report,
}: RestoreOptions): Effect.Effect<void, BackupError | KadminError | KubeError, Kube | Kadmin> =>
  Effect.gen(function* () {
    const kube = yield* Kube;
    const server = yield* findServer(ref);
    if (server.spec.realm !== backup.realm) {
      const message = `The backup is of the realm ${backup.realm}, but ${keyOf(ref)} serves ${server.spec.realm}.`;
      return yield* new BackupError({ message });
    }
    if (server.metadata.deletionTimestamp) {
      return yield* new BackupError({ message: `KrbServer ${keyOf(ref)} is being deleted.` });
    }
    // An earlier run with this backup got past the checks, and what is there now may be its own work.
    const allowed = replace || server.metadata.annotations?.[RESTORING_ANNOTATION] === fingerprintOf(backup);

    const secret = yield* kube.get(Secret, realmSecretRef(server));
    const problem = secret && !hasSeed(secret, backup) && secretProblem(server, secret, allowed);
    if (problem) return yield* new BackupError({ message: problem });
    if (!secret && !(yield* findPrimary(ref))) {
      yield* report("Creating the realm Secret, without which the server cannot start");
      // For a new server the operator may get there first.
      yield* Effect.catchIf(
        createSecret(server, backup),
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
    yield* replaceRealm(server, primary, backup, report);
    // Another realm Secret makes the operator replace the pod, and an emptyDir goes with it.
    if (restarts && server.spec.storage.type === "Ephemeral") {
      yield* report(
        "Waiting for the primary to restart, since its ephemeral storage must then be filled again",
      );
      yield* replaceRealm(server, yield* awaitPrimary(ref, timeout, backup.keys.id), backup, report);
    }

    if (server.spec.suspend)
      return yield* report("The server is suspended: set spec.suspend to false to finish");
    yield* report("Waiting until every KDC serves it");
    yield* awaitServing(ref, backup.keys.id, timeout);
  });
