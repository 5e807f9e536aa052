import { Effect, Either } from "effect";
import { MANAGED_BY_LABEL, MANAGER, OWNER_LABEL } from "../api/names.ts";
import { Principalss, type StoredPrincipals } from "../api/principals.ts";
import { recordHeaderOf } from "../controllers/principals/secrets/record.ts";
import type { KubeError } from "../kube/errors.ts";
import { Secret } from "../kube/kind.ts";
import { Kube } from "../kube/kube.ts";
import { keyOf, type ObjectKey, refOf } from "../kube/object.ts";
import { clusterFlags, namespaceFlag } from "./cluster.ts";
import type { Words } from "./command.ts";
import { CommandError, notFound } from "./errors.ts";
import { switchFlag } from "./flags.ts";
import { outputFlag } from "./output.ts";

/** Without a namespace it covers all namespaces, and without names all objects. */
export type Selection = { readonly namespace?: string; readonly names: ReadonlyArray<string> };

/** Drops the kind that `kubectl get -o name` puts before the name of a Principals object. */
export const withoutKind = (name: string): string => name.replace(/^principalss?(\.[^/]+)?\//i, "");

/** The part of their definition that `status` and `check` share. */
export const selecting = {
  usage: "[PRINCIPALS...] [flags]",
  flags: {
    namespace: namespaceFlag,
    allNamespaces: switchFlag(["all-namespaces", "A"], "All namespaces."),
    output: outputFlag,
    ...clusterFlags,
  },
  args: (words: Words): Either.Either<Selection> => Either.right({ names: words.map(withoutKind) }),
};

export const selectionOf = (
  given: Selection & { allNamespaces: boolean },
): Effect.Effect<Selection, never, Kube> =>
  Effect.map(Kube, (kube) => ({
    names: given.names,
    namespace: given.allNamespaces ? undefined : (given.namespace ?? kube.namespace),
  }));

export const selectObjects = ({
  namespace,
  names,
}: Selection): Effect.Effect<ReadonlyArray<StoredPrincipals>, KubeError | CommandError, Kube> =>
  Effect.gen(function* () {
    const all = yield* Effect.mapError((yield* Kube).list(Principalss, { namespace }), (error) =>
      error.status === 404
        ? new CommandError("This cluster has no kind Principals. Check the context, or install the operator.")
        : error,
    );
    const missing = names.find((name) => !all.some(({ metadata }) => metadata.name === name));
    if (missing !== undefined) return yield* notFound("Principals", { name: missing, namespace });
    return all.filter(({ metadata }) => names.length === 0 || names.includes(metadata.name));
  });

/** The Principals object that a keytab Secret belongs to. The label is used if the record is damaged. */
export const ownerOf = (secret: Secret): ObjectKey =>
  keyOf({
    namespace: secret.metadata.namespace,
    name: recordHeaderOf(secret)?.owner ?? secret.metadata.labels?.[OWNER_LABEL] ?? "",
  });

/** Lists the keytab Secrets, including those that were retained when their object was deleted. */
export const selectSecrets = (
  { namespace, names }: Selection,
  { metadataOnly }: { readonly metadataOnly: boolean },
): Effect.Effect<ReadonlyArray<Secret>, KubeError, Kube> =>
  Effect.gen(function* () {
    const labelSelector = `${MANAGED_BY_LABEL}=${MANAGER},${OWNER_LABEL}`;
    const all = yield* (yield* Kube).list(Secret, { namespace, labelSelector, metadataOnly });
    return all.filter((secret) => names.length === 0 || names.includes(refOf(ownerOf(secret)).name));
  });
