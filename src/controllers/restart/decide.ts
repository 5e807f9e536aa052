import { isDeepStrictEqual } from "node:util";
import type { Rollout } from "../../lifecycle/input.ts";
import { digest, type NeededKeys, presentId } from "./needed-keys.ts";
import type { PodKeys } from "./pod-keys.ts";
import type { Workload } from "./workload.ts";

const REVISION_LENGTH = 12;

/** The alert KrbRolloutStuck fires after the same time. */
export const STUCK_AFTER_MS = 3600_000;

export const NEWER_FORMAT = "a later release of the operator has noted its pods' keys. Upgrade the operator";

const idsOf = ({ active, staged }: NeededKeys): ReadonlyArray<string> =>
  staged ? [active, staged.id] : [active];

/** Until a changed template is rolled out, pods of the one before still read what they did. */
const isRead = ({ reads, rollout, podKeys }: Workload, { keytabs, principal }: NeededKeys): boolean =>
  keytabs.some(reads) || (!rollout.finished && Object.hasOwn(podKeys?.keys ?? {}, principal));

/**
 * The label alone restarts nothing, so the pods of a newly labelled workload count as up to date. The exceptions
 * are a key that changed after the label was seen, and one that was staged after the workload was made.
 */
const assumedIds = ({ seenAt, metadata }: Workload, needed: NeededKeys): ReadonlyArray<string> => {
  if (needed.replacedAt !== undefined && needed.replacedAt > seenAt) return [];
  const isOlderThanStaged = Date.parse(metadata.creationTimestamp!) <= (needed.staged?.since ?? 0);
  return isOlderThanStaged ? [needed.active] : idsOf(needed);
};

/** The ids of the principal's keys that the pods have. A principal that is new in the Secret restarts nothing. */
const idsInPods = (workload: Workload, needed: NeededKeys): ReadonlyArray<string> => {
  const { keys } = workload.podKeys ?? {};
  if (!keys) return assumedIds(workload, needed);
  if (!Object.hasOwn(keys, needed.principal)) return idsOf(needed);
  return keys[needed.principal]!.split(" ").map((id) => presentId(needed, id));
};

const lacksKey = (workload: Workload, needed: NeededKeys): boolean => {
  const present = idsInPods(workload, needed);
  return idsOf(needed).some((id) => !present.includes(id));
};

/** What to write on a workload. With `podKeys.rolling`, its pod template is to have that revision. */
export interface WorkloadWrite {
  readonly podKeys: PodKeys;
  readonly restarts: boolean;
}

/** Compares a workload with all principals of its Secret. Undefined if nothing is to be written. */
export const decide = (
  workload: Workload,
  all: ReadonlyArray<NeededKeys>,
  now: number,
): WorkloadWrite | undefined => {
  const { metadata, secret, podKeys: before, revision, oldPodsEndAt = Infinity } = workload;
  const read = all.filter((needed) => isRead(workload, needed));
  const isBehind = read.some((needed) => lacksKey(workload, needed));
  const keys = Object.fromEntries(
    read.map((needed) => [
      needed.principal,
      (isBehind ? idsOf(needed) : idsInPods(workload, needed)).join(" "),
    ]),
  );
  // If the template loses the revision before the rollout has finished, old pods count as updated, so it is set again.
  const unfinished = oldPodsEndAt <= now ? undefined : before?.rolling;
  const rolling = isBehind ? digest(JSON.stringify(keys), REVISION_LENGTH) : unfinished;
  const restarts = rolling !== undefined && rolling !== revision;

  const isNoted =
    workload.annotation === "Current" &&
    rolling === before?.rolling &&
    isDeepStrictEqual(keys, before?.keys ?? {});
  if (isNoted && !restarts) return undefined;
  return {
    podKeys: { uid: metadata.uid!, secret, serial: (before?.serial ?? 0) + 1, rolling, keys },
    restarts,
  };
};

/** Why a rollout that the operator started needs a person. Only a Deployment has a progress deadline of its own. */
export const stuckBecause = ({ rollingSince, rollout }: Workload, now: number): string | undefined => {
  if (rollingSince === undefined) return undefined;
  const isOverdue = now >= rollingSince + STUCK_AFTER_MS;
  return (
    rollout.obstacle ??
    (isOverdue ? "it has been rolling for an hour. See why its new pods are not ready" : undefined)
  );
};

/** The workload's rollout, if the switch to the principal's staged key must wait for it. */
export const awaitedRollout = (workload: Workload, needed: NeededKeys): Rollout | undefined => {
  const { title, metadata, podKeys, annotation, rollout } = workload;
  if (metadata.deletionTimestamp || !isRead(workload, needed)) return undefined;
  if (annotation === "Newer") return { workload: title, obstacle: NEWER_FORMAT };
  const isAwaited = podKeys?.rolling !== undefined || lacksKey(workload, needed);
  return isAwaited ? { workload: title, obstacle: rollout.obstacle } : undefined;
};
