import type { StoredPrincipals } from "../../api/principals.ts";
import { requestsOf } from "../../api/requests.ts";
import { EXIT } from "../errors.ts";
import { readinessOf } from "../status/report.ts";
import { changedNoKey } from "./principals.ts";
import { type Action, pendingReasonOf } from "./request.ts";

/** Where one object of `rotate --all` stands. With `Requested` and `Waiting` the request stays in effect. */
export interface Outcome {
  readonly result: "Requested" | "Waiting" | "Done" | "Unchanged" | "Failed";
  readonly message?: string;
  readonly rotation?: NonNullable<StoredPrincipals["status"]>["rotation"];
}

export const outcomeOf = (
  before: StoredPrincipals,
  now: StoredPrincipals | undefined,
  action: Action,
  request: string,
): Outcome => {
  if (!now || now.metadata.uid !== before.metadata.uid)
    return { result: "Failed", message: "It was deleted." };
  if (requestsOf(now)[action] === undefined)
    return { result: "Failed", message: `Its ${action} annotation was removed.` };
  const { rotation } = now.status ?? {};
  const pending = pendingReasonOf(now, action);
  if (pending !== undefined) return { result: "Waiting", message: pending, rotation };
  return {
    result: changedNoKey(before, now, request) ? "Unchanged" : "Done",
    message: rotation?.message,
    rotation,
  };
};

/** Whether a request that is waiting needs a person. An object with one bad entry still rotates its others. */
export const needsPerson = (object: StoredPrincipals): boolean => {
  const { suspended, state } = readinessOf(object);
  return suspended === true || (state === "Stalled" && object.status?.rotation?.phase !== "Staged");
};

/** Among many objects, one that has only static passwords is no problem, so `Unchanged` counts only if all are. */
export const exitCodeOf = (outcomes: ReadonlyArray<Outcome>): number => {
  const results = new Set(outcomes.map(({ result }) => result));
  if (results.has("Failed")) return EXIT.failed;
  if (results.has("Waiting")) return EXIT.timeout;
  return results.has("Unchanged") && !results.has("Done") ? EXIT.problems : 0;
};
