import { Args, type Command, Options } from "@effect/cli";
import { Effect } from "effect";
import { MANAGED_BY_LABEL, MANAGER, OWNER_LABEL } from "../api/names.ts";
import { Principalss, type StoredPrincipals } from "../api/principals.ts";
import { recordHeaderOf } from "../controllers/principals/secrets/record.ts";
import type { KubeError } from "../kube/errors.ts";
import { Secret } from "../kube/kind.ts";
import { Kube } from "../kube/kube.ts";
import { keyOf, type ObjectKey, refOf } from "../kube/object.ts";
import { clusterOptions, namespaceOption, principalsArgument } from "./cluster.ts";
import { CommandError } from "./errors.ts";
import { outputOption } from "./output.ts";

/** What `status` and `check` take. */
export const selectionOptions = {
  namespace: namespaceOption,
  allNamespaces: Options.boolean("all-namespaces").pipe(
    Options.withAlias("A"),
    Options.withDescription("All namespaces."),
  ),
  output: outputOption,
  ...clusterOptions,
  names: Args.repeated(principalsArgument("Only these Principals objects.")),
};

export interface Selection {
  /** Undefined for all. */
  readonly namespace: string | undefined;
  /** Empty for all. */
  readonly names: ReadonlyArray<string>;
}

export const selectionOf = (
  options: Command.Command.ParseConfig<typeof selectionOptions>,
): Effect.Effect<Selection, never, Kube> =>
  Effect.map(Kube, (kube) => ({
    namespace: options.allNamespaces ? undefined : (options.namespace ?? kube.namespace),
    names: options.names,
  }));

export const scopeOf = ({ namespace }: Selection): string =>
  namespace ? `namespace ${namespace}` : "any namespace";

export const selectObjects = (
  selection: Selection,
): Effect.Effect<ReadonlyArray<StoredPrincipals>, KubeError | CommandError, Kube> =>
  Effect.gen(function* () {
    const { namespace, names } = selection;
    const all = yield* Effect.mapError((yield* Kube).list(Principalss, { namespace }), (error) =>
      error.status === 404
        ? new CommandError({
            message: "This cluster has no kind Principals. Check the context, or install the operator.",
          })
        : error,
    );
    const missing = names.find((name) => !all.some(({ metadata }) => metadata.name === name));
    if (missing !== undefined) {
      return yield* new CommandError({
        message: `There is no Principals ${missing} in ${scopeOf(selection)}.`,
      });
    }
    return all.filter(({ metadata }) => names.length === 0 || names.includes(metadata.name));
  });

/** The label stands in for a record that was damaged. */
export const ownerOf = (secret: Secret): ObjectKey =>
  keyOf({
    namespace: secret.metadata.namespace,
    name: recordHeaderOf(secret)?.owner ?? secret.metadata.labels?.[OWNER_LABEL] ?? "",
  });

/** The keytab Secrets, retained ones included. */
export const selectSecrets = (
  { namespace, names }: Selection,
  { metadataOnly }: { readonly metadataOnly: boolean },
): Effect.Effect<ReadonlyArray<Secret>, KubeError, Kube> =>
  Effect.gen(function* () {
    const labelSelector = `${MANAGED_BY_LABEL}=${MANAGER},${OWNER_LABEL}`;
    const all = yield* (yield* Kube).list(Secret, { namespace, labelSelector, metadataOnly });
    return all.filter((secret) => names.length === 0 || names.includes(refOf(ownerOf(secret)).name));
  });
