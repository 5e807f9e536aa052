import { Effect } from "effect";
import { refused, type Refusal } from "../../realm/backend.ts";
import type { KdcError } from "../external/admin-client.ts";
import { errorIn } from "./failures.ts";
import type { Session } from "./session.ts";

/**
 * kadmind accepts the name of a policy that it lacks, and then enforces nothing. This asks until it no longer says
 * that the policy is missing. An administrator who may not read the policy is never told.
 */
export const makePolicyCheck = (
  { run }: Session,
  policy: string | undefined,
): Effect.Effect<Refusal | undefined, KdcError> => {
  let unchecked = policy;
  return Effect.gen(function* () {
    if (unchecked === undefined) return undefined;
    const [answer] = yield* run("inventory", [{ verb: "getpol", words: [unchecked] }]);
    if (errorIn(answer!) === "Policy does not exist")
      return refused(`the KDC has no password policy called ${policy}. Correct the ExternalKdc's mit.policy`);
    unchecked = undefined;
    return undefined;
  });
};
