import type { Pod } from "../../kube/kind.ts";
import { isReady } from "../../servers/pods/pod.ts";

/** `Waiting` may yet turn into `Ready`. Each cause is a clause that follows the pod's name. */
export type PodStart =
  { readonly _tag: "Ready" } | { readonly _tag: "Waiting" | "Failed"; readonly cause: string };

const STARTING = new Set(["ContainerCreating", "PodInitializing"]);
/** Long enough for a pod that is ending to make room. */
const UNSCHEDULABLE_MS = 10_000;

const failed = (cause: string): PodStart => ({ _tag: "Failed", cause });

export const startOf = (pod: Pod | undefined, waitedMs: number): PodStart => {
  if (!pod || pod.metadata.deletionTimestamp) return failed("was deleted");
  if (isReady(pod)) return { _tag: "Ready" };
  const { phase, message, conditions, containerStatuses = [] } = pod.status ?? {};
  for (const { image, state: { waiting, terminated } = {} } of containerStatuses) {
    if (terminated) {
      const detail = terminated.message ?? `exit code ${terminated.exitCode}`;
      return failed(`has ended (${detail}). Its image needs bash and kinit, and --image names another`);
    }
    if (!waiting?.reason || STARTING.has(waiting.reason)) continue;
    const detail = waiting.message ?? waiting.reason;
    return waiting.reason.includes("Image")
      ? failed(`cannot pull ${image} (${detail}). Name an image that it can pull with --image`)
      : failed(`cannot start: ${detail}`);
  }
  if (phase === "Failed") return failed(`has failed: ${message}`);
  const unscheduled = conditions?.find(({ reason }) => reason === "Unschedulable");
  if (!unscheduled) return { _tag: "Waiting", cause: "has not started. Its events may say why" };
  const cause = `cannot be scheduled: ${unscheduled.message}`;
  return { _tag: waitedMs < UNSCHEDULABLE_MS ? "Waiting" : "Failed", cause };
};
