import { millis } from "../../../api/fields.ts";
import type { FailoverStatus } from "../../../api/failover.ts";
import type { Kdc } from "../../../backends/managed/pods.ts";
import { compareFreshness, type Freshness } from "../../../backends/managed/kadmin/update-log.ts";
import { timestamp } from "../../../runtime/conditions.ts";
import { isReady } from "../../../servers/pods/pod.ts";

/** A ready replica that has answered the operator. */
export interface Witness {
  readonly kdc: Kdc;
  readonly reachesPrimary: boolean;
  readonly freshness: Freshness;
  /** The time of the last change that it has from the primary. */
  readonly updatedAt: number;
}

/** What the operator last found of a primary. `since` is when it first found it so. Times are in milliseconds. */
export interface Observation {
  /** `Unknown` is a primary that the operator cannot reach while others can, or one with another realm's volume. */
  readonly state: "Up" | "Down" | "Unknown";
  readonly since: number;
  /** Whether it has been `Down` ever since this operator began to look. */
  readonly wasNeverUp: boolean;
  readonly at: number;
  /** The UID of a pod that seems to run, but answers neither the operator nor a replica. */
  readonly unreachablePod?: string;
  /** Asked only while the primary is not `Up`. */
  readonly witnesses: ReadonlyArray<Witness>;
}

/** A primary goes on for at least this long without the operator's confirmation, which comes every 2 s. */
const MIN_AFTER_MS = 10_000;
/** By then Kubernetes has tainted a node that is down, and the new primary may go wherever it fits. */
const AVOID_MS = 120_000;

export const afterMs = ({ after }: { readonly after: string }): number =>
  Math.max(millis(after), MIN_AFTER_MS);

export interface FailoverInput {
  readonly after: number;
  readonly status: FailoverStatus;
  readonly primary: Kdc;
  readonly observation: Observation;
  readonly now: number;
}

/** When the pod last became ready or unready, or else when it was made. */
const lastTransition = ({ pod }: Kdc): number => {
  const ready = pod?.status?.conditions?.find(({ type }) => type === "Ready");
  return Date.parse(ready?.lastTransitionTime ?? pod?.metadata.creationTimestamp ?? "") || 0;
};

/** Whether nothing of the old primary has been deleted yet. */
const isIntact = (
  { pod, pvc }: Kdc,
  { podUid, claimUid }: NonNullable<FailoverStatus["replacing"]>,
): boolean => {
  const [object, uid] = claimUid === undefined ? [pod, podUid] : [pvc, claimUid];
  return object !== undefined && object.metadata.uid === uid && !object.metadata.deletionTimestamp;
};

const begin = (
  { primary, observation: { witnesses }, now }: FailoverInput,
  downSince: number,
): FailoverStatus => {
  const { kdc, updatedAt } = witnesses.toSorted((a, b) => compareFreshness(b.freshness, a.freshness))[0]!;
  const node = primary.pod?.spec?.nodeName;
  return {
    downSince: timestamp(downSince),
    lastTime: timestamp(now),
    replacing: { podUid: primary.pod?.metadata.uid, claimUid: primary.pvc?.metadata.uid },
    // In a cluster of one node there is nowhere else to go.
    avoidedNode: witnesses.some((one) => one.kdc.pod?.spec?.nodeName !== node) ? node : undefined,
    unproven: true,
    message: `The primary has been down since ${timestamp(downSince)}, and is replaced from ${kdc.name}, whose last change is of ${timestamp(updatedAt)}. Later changes by kpasswd or kadmin may be lost. Keys in keytab Secrets are not.`,
  };
};

const whileReplacing = (
  input: FailoverInput,
  replacing: NonNullable<FailoverStatus["replacing"]>,
): FailoverStatus => {
  const { status, primary, observation } = input;
  if (isIntact(primary, replacing)) {
    // The operator may have been away since it decided this, and much may have changed.
    const stillHolds = observation.state === "Down" && observation.witnesses.length > 0;
    return stillHolds ? status : {};
  }
  const isNew = primary.pod?.metadata.uid !== replacing.podUid && !primary.pvc?.metadata.deletionTimestamp;
  return isNew && isReady(primary.pod)
    ? { ...status, replacing: undefined, downSince: undefined, message: undefined }
    : status;
};

const whileDown = (input: FailoverInput): FailoverStatus => {
  const { after, status, primary, observation } = input;
  const { witnesses, since, wasNeverUp } = observation;
  // The stored time outlasts a restart of the operator, unless the pod shows that it may have been up since.
  const stored =
    wasNeverUp && status.downSince !== undefined
      ? Math.max(Date.parse(status.downSince), lastTransition(primary))
      : Infinity;
  // The status has whole seconds, and no wait may come out shorter.
  const downSince = Math.min(stored, Math.ceil(since / 1000) * 1000);
  const waiting = (message: string): FailoverStatus => ({
    ...status,
    downSince: timestamp(downSince),
    message,
  });
  if (status.unproven)
    return waiting(
      "The primary is down, and is not replaced, since it has not run for failover.after since the last failover. To replace it anyway, delete its pod and its volume claim.",
    );
  if (witnesses.length === 0)
    return waiting("The primary is down, and is not replaced while no replica is ready.");
  // When a whole cluster starts again, the primary gets as long as it would have had beside a running replica.
  const due = Math.max(downSince, Math.min(...witnesses.map(({ kdc }) => lastTransition(kdc)))) + after;
  return observation.at >= due
    ? begin(input, downSince)
    : waiting(`The primary is down, and is replaced at ${timestamp(due)} unless it comes back.`);
};

/** Lifting it replaces the pod, so that waits until the pod goes anyway, or cannot be placed. */
const withoutOldAvoidance = (
  { primary: { pod }, now }: FailoverInput,
  status: FailoverStatus,
): FailoverStatus => {
  const isPlaced = pod?.spec?.nodeName !== undefined && !pod.metadata.deletionTimestamp;
  return !isPlaced && now >= Date.parse(status.lastTime ?? "") + AVOID_MS
    ? { ...status, avoidedNode: undefined }
    : status;
};

/** The next `status.failover`. It is stored before anything is deleted, so a failover survives a kill. */
export const decideFailover = (input: FailoverInput): FailoverStatus => {
  const { after, status, observation } = input;
  if (status.replacing) {
    const next = whileReplacing(input, status.replacing);
    return next.replacing && isIntact(input.primary, next.replacing)
      ? next
      : withoutOldAvoidance(input, next);
  }
  if (observation.state === "Down") return withoutOldAvoidance(input, whileDown(input));
  const isProven = observation.state === "Up" && observation.at >= observation.since + after;
  const unproven = isProven ? undefined : status.unproven;
  return withoutOldAvoidance(input, { ...status, downSince: undefined, message: undefined, unproven });
};

/** A suspended or restored server's wait starts again afterwards, and a failover that has deleted nothing is called off. */
export const whilePaused = (status: FailoverStatus, primary: Kdc): FailoverStatus => {
  if (status.replacing) return isIntact(primary, status.replacing) ? {} : status;
  return { ...status, downSince: undefined, message: undefined };
};
