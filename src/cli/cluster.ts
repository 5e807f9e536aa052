import { Effect, Either, type Layer } from "effect";
import { MANAGER } from "../api/names.ts";
import type { KubeConfigError } from "../kube/errors.ts";
import { Kube } from "../kube/kube.ts";
import { parseDuration } from "../runtime/duration.ts";
import { type Flag, flag, type FlagValues, optionalFlag, unlessEmpty } from "./flags.ts";

export const clusterFlags = {
  kubeconfig: optionalFlag(
    ["kubeconfig"],
    "FILE",
    "The kubeconfig. Default: $KUBECONFIG, then ~/.kube/config.",
  ),
  context: optionalFlag(["context"], "NAME", "The kubeconfig's context. Default: its current one."),
};

export const namespaceFlag = optionalFlag(
  ["namespace", "n"],
  "NAME",
  "The namespace. Default: the context's.",
);

/** The value is in milliseconds. */
export const durationFlag = (name: string, help: string): Flag<number | undefined> =>
  flag(
    [name],
    "TIME",
    help,
    unlessEmpty((text) =>
      Either.fromNullable(parseDuration(text) || null, () => "a duration such as 90s or 10m"),
    ),
  );

export const timeoutFlag = (help: string): Flag<number | undefined> => durationFlag("timeout", help);

export const clusterLayer = (
  { kubeconfig, context }: FlagValues<typeof clusterFlags>,
  defaultNamespace?: string,
): Layer.Layer<Kube, KubeConfigError> =>
  Kube.layer({ fieldManager: MANAGER, kubeconfig, context, defaultNamespace });

/** The object of this name in the given namespace, or else in the kubeconfig context's. */
export const refIn = (
  namespace: string | undefined,
  name: string,
): Effect.Effect<{ name: string; namespace: string }, never, Kube> =>
  Effect.map(Kube, (kube) => ({ name, namespace: namespace ?? kube.namespace }));
