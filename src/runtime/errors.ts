import { Data } from "effect";
import { KubeError } from "../kube/errors.ts";
import type { Readiness } from "./conditions.ts";
import type { PassOutcome } from "./queue.ts";

interface Cause {
  /** One word, for the condition and the event. */
  readonly reason: string;
  /** The cause and the remedy. */
  readonly message: string;
}

/** May pass by itself: the key is tried again with backoff. */
export class Retry extends Data.TaggedError("Retry")<Cause> {}

/** Waits for something that is watched, or until `wakeAt`. */
export class Wait extends Data.TaggedError("Wait")<Cause & { readonly wakeAt?: number }> {}

/** A person must act. The key is looked at again when something changes, at a resync, or at `wakeAt`. */
export class Stall extends Data.TaggedError("Stall")<Cause & { readonly wakeAt?: number }> {}

/** Any tagged error can end a pass. One that is not known here is retried. */
export interface PassError {
  readonly _tag: string;
  readonly message: string;
  readonly reason?: string;
}

export interface ErrorHandling {
  readonly next: PassOutcome;
  /** Absent when the failure says nothing about the object, and its status is to stay as it is. */
  readonly readiness?: Readiness;
}

const verdict = (
  next: PassOutcome,
  state: Readiness["state"],
  reason: string,
  message: string,
): ErrorHandling => ({
  next,
  readiness: { state, reason, message },
});

const judgeRequest = ({ status, reason, verb, message }: KubeError): ErrorHandling => {
  const vanished = status === 404 && (verb === "patch" || verb === "update");
  if (status === 409 || vanished) return { next: { _tag: "Conflict" } };
  if (reason === "NamespaceTerminating") return verdict({ _tag: "Done" }, "Reconciling", reason, message);
  // A person must grant the right, and no watch would tell of it.
  if (status === 403) return verdict({ _tag: "Backoff" }, "Stalled", "Forbidden", message);
  if ([400, 413, 422].includes(status)) return verdict({ _tag: "Done" }, "Stalled", "InvalidSpec", message);
  return verdict({ _tag: "Backoff" }, "Reconciling", "ApiError", message);
};

/** The one place that decides what an error means for the queue and for the status. */
export const judge = (error: PassError): ErrorHandling => {
  if (error instanceof KubeError) return judgeRequest(error);
  const { reason = error._tag, message } = error;
  if (error instanceof Wait)
    return verdict({ _tag: "Done", wakeAt: error.wakeAt }, "Reconciling", reason, message);
  if (error instanceof Stall)
    return verdict({ _tag: "Done", wakeAt: error.wakeAt }, "Stalled", reason, message);
  return verdict({ _tag: "Backoff" }, "Reconciling", reason, message);
};
