import { Effect } from "effect";
import type { KubeError } from "../../kube/errors.ts";
import { Namespace, Pod, StatefulSet } from "../../kube/kind.ts";
import { Kube } from "../../kube/kube.ts";
import { keepClaimsAndRestart, toWrite } from "../objects/drift.ts";
import { dryRun } from "../objects/dry-run.ts";
import {
  type PodDefaults,
  possibleDefaults,
  recordedDefaults,
  templateHash,
  withPodDefaults,
} from "./pod-defaults.ts";
import { isUpToDate, type ServerPod } from "./pod.ts";
import { fitsInPlaceOf } from "./quota.ts";

/** A pod as the StatefulSet would make it. */
const podOf = ({ metadata: { name, namespace, uid }, spec }: StatefulSet): Pod => {
  const { template, volumeClaimTemplates = [], serviceName } = spec!;
  const claims = volumeClaimTemplates.map(({ metadata }) => ({
    name: metadata!.name!,
    persistentVolumeClaim: { claimName: `${metadata!.name}-${name}-0` },
  }));
  // Some policies refuse a pod that has no controller. One that does not exist yet has no UID.
  const { apiVersion, kind } = StatefulSet;
  const owner = { apiVersion, kind, name, uid: uid ?? "dry-run", controller: true };
  return {
    metadata: { ...template.metadata, name, namespace, ownerReferences: [owner] },
    spec: {
      ...template.spec!,
      subdomain: serviceName,
      volumes: [...claims, ...(template.spec!.volumes ?? [])],
    },
  };
};

/** `Unknown` is for an operator that may not create pods. */
export type Admission =
  { readonly _tag: "Admitted" | "Unknown" } | { readonly _tag: "Refused"; readonly cause: string };

/** Asks by a dry run whether the StatefulSet can make a pod, once `replaced` is gone. */
export const tryPod = (
  set: StatefulSet,
  replaced: Pod | undefined,
): Effect.Effect<Admission, KubeError, Kube> =>
  Effect.map(dryRun(Pod, podOf(set)), (outcome): Admission => {
    if (outcome._tag === "Admitted") return { _tag: "Admitted" };
    if (outcome._tag === "NotPermitted") return { _tag: "Unknown" };
    // A quota may not count a pod without requests at all, and default requests are not worth that risk.
    const mayFreeNothing = replaced?.status?.qosClass === "BestEffort" && recordedDefaults(set)?.requests;
    const { message } = outcome.error;
    return outcome._tag === "OverQuota" && replaced && !mayFreeNothing && fitsInPlaceOf(replaced, message)
      ? { _tag: "Admitted" }
      : { _tag: "Refused", cause: message };
  });

/** An operator that is confined to some namespaces may not read them. */
const readNamespace = (name: string): Effect.Effect<Namespace | undefined, KubeError, Kube> =>
  Effect.catchIf(
    Effect.flatMap(Kube, (kube) => kube.get(Namespace, { name })),
    ({ status }) => status === 403,
    () => Effect.succeed(undefined),
  );

/**
 * Returns the StatefulSet with the best defaults that its namespace admits. They are chosen anew when its pods
 * have to be replaced anyway. Otherwise they stay, unless one of `pods` waits for a pod that they keep out.
 */
export const withAdmittedDefaults = Effect.fnUntraced(function* (
  rendered: StatefulSet,
  live: StatefulSet | undefined,
  pods: ReadonlyArray<ServerPod>,
) {
  const recorded = recordedDefaults(live);
  const current = recorded?.template === templateHash(rendered) ? recorded : undefined;
  const next = pods.find(({ pod }) => !pod) ?? pods.findLast((one) => !isUpToDate(one));
  if (current && !next) return withPodDefaults(rendered, current);

  const attempt = (defaults: PodDefaults) =>
    tryPod(toWrite(withPodDefaults(rendered, defaults), live, keepClaimsAndRestart), (next ?? pods[0])?.pod);
  if (current && (yield* attempt(current))._tag !== "Refused") return withPodDefaults(rendered, current);

  const possible = possibleDefaults(rendered, yield* readNamespace(rendered.metadata.namespace!));
  const search = Effect.gen(function* () {
    for (const defaults of possible) {
      const { _tag } = yield* attempt(defaults);
      if (_tag === "Admitted") return defaults;
      if (_tag === "Unknown") return { ...defaults, requests: false };
    }
    return undefined;
  });
  // A cause that went away between two attempts, such as a missing ServiceAccount, must not cost a default.
  const found = yield* search;
  const confirmed = found && found !== possible[0] ? yield* search : found;
  return withPodDefaults(rendered, confirmed ?? current ?? possible[0]!);
});
