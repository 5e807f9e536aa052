import { Data } from "effect";
import { KubeError } from "../kube/errors.ts";
import type { Readiness } from "./conditions.ts";
import type { PassOutcome } from "./queue.ts";

interface Failure {
  /** One word, for the condition and the event. */
  readonly reason: string;
  /** The cause and the remedy. */
  readonly message: string;
}

/** A failure that may be transient. The key is retried with backoff. */
export class Retry extends Data.TaggedError("Retry")<Failure> {}

/** The object depends on something that is watched. Its next pass is at a change, a resync or `wakeAt`. */
export class Wait extends Data.TaggedError("Wait")<Failure & { readonly wakeAt?: number }> {}

/** A person must act. The next pass is at a change, a resync or `wakeAt`. */
export class Stall extends Data.TaggedError("Stall")<Failure & { readonly wakeAt?: number }> {}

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

const handling = (
  next: PassOutcome,
  state: Readiness["state"],
  { reason, message }: Failure,
): ErrorHandling => ({ next, readiness: { state, reason, message } });

const BACKOFF = { _tag: "Backoff" } as const;
const DONE = { _tag: "Done" } as const;

const forApiError = ({ status, reason, verb, message }: KubeError): ErrorHandling => {
  const vanished = status === 404 && (verb === "patch" || verb === "update");
  if (status === 409 || vanished) return { next: { _tag: "Conflict" } };
  if (reason === "NamespaceTerminating") return handling(DONE, "Reconciling", { reason, message });
  // A person must grant the permission, and no watch reports that, so the key is retried.
  if (status === 403) return handling(BACKOFF, "Stalled", { reason: "Forbidden", message });
  if ([400, 413, 422].includes(status)) return handling(DONE, "Stalled", { reason: "InvalidSpec", message });
  return handling(BACKOFF, "Reconciling", { reason: "ApiError", message });
};

/** The one place that decides what an error means for the queue and for the status. */
export const judge = (error: PassError): ErrorHandling => {
  if (error instanceof KubeError) return forApiError(error);
  if (error instanceof Wait) return handling({ ...DONE, wakeAt: error.wakeAt }, "Reconciling", error);
  if (error instanceof Stall) return handling({ ...DONE, wakeAt: error.wakeAt }, "Stalled", error);
  return handling(BACKOFF, "Reconciling", { reason: error.reason ?? error._tag, message: error.message });
};
