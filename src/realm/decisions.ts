import { type Clock, Either } from "effect";
import { decide, type Decision, resultIfUnwritten } from "../lifecycle/decide.ts";
import type { Failure } from "../lifecycle/failure.ts";
import type { CreatePermit, DecisionInput } from "../lifecycle/input.ts";
import type { PrincipalResult } from "../lifecycle/result.ts";
import type { Refusal } from "./backend.ts";
import type { ClaimsService } from "./claims.ts";
import { decisionInput } from "./decision-input.ts";
import { growthFailure } from "./quota.ts";
import type { IndexedRealm } from "./realm.ts";

export interface Decided extends Decision {
  readonly input: DecisionInput;
}

type Permits = ReadonlyMap<string, CreatePermit> | undefined;

/** Decisions on a realm's principals, as its snapshot of the KDC has them now. */
export interface Decisions {
  /** A change counts against the realm's capacity at once, so the rest of its batch finds that much less room. */
  readonly forWriting: (name: string, permits: Permits, now: number) => Decided;
  /** The results of a few names, if none needs a write. Undefined leaves the answer to `forWriting`. */
  readonly ifUnchanged: (
    names: ReadonlyArray<string>,
    permits: Permits,
  ) => Map<string, PrincipalResult> | undefined;
}

/** More names could keep the other objects waiting. */
const MAX_AT_ONCE = 4;

export const failureOf = ({ reason, message }: Refusal): Failure => ({ reason, message: `${message}.` });

export const makeDecisions = (
  claims: ClaimsService,
  indexed: IndexedRealm,
  clock: Clock.Clock,
): Decisions => {
  const { backend } = indexed.realm;
  let nextTryAt = 0;

  const decideOn = (name: string, permits: Permits, now: number): Decided => {
    const [current, createPermit] = [backend.principals.get(name), permits?.get(name)];
    const input = decisionInput(claims, indexed, { name, now, current, createPermit });
    const hidden = current ? undefined : backend.whyHidden?.(name);
    if (!hidden) return { input, ...decide(input) };
    return {
      input,
      result: { _tag: "Refused", failure: failureOf(hidden), exists: true },
      affectsClients: false,
    };
  };

  return {
    forWriting: (name, permits, now) => {
      const decided = decideOn(name, permits, now);
      const { change, input } = decided;
      const failure = change && growthFailure(indexed.owners, change);
      if (failure)
        return { input, result: resultIfUnwritten(decided, failure, input), affectsClients: false };
      if (change && change._tag !== "Remove") indexed.owners.reserve(input.current, change.after);
      return decided;
    },

    ifUnchanged: (names, permits) => {
      const now = clock.unsafeCurrentTimeMillis();
      if (names.length > MAX_AT_ONCE || now < nextTryAt) return undefined;
      if (!names.every((name) => backend.principals.has(name))) return undefined;
      // A defect is left to `forWriting`, where it does not stop the other names.
      const decided = Either.getOrUndefined(
        Either.try(() => names.map((name) => decideOn(name, permits, now))),
      );
      if (decided?.every(({ change }) => !change))
        return new Map(decided.map(({ input, result }) => [input.name, result]));
      // These are now decided again, and deriving a key is slow. The pause keeps that to a tenth of the time.
      nextTryAt = now + 10 * (clock.unsafeCurrentTimeMillis() - now);
      return undefined;
    },
  };
};
