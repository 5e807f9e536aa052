import { Effect } from "effect";
import { type ServerKey, serverTitle } from "../../api/servers.ts";
import { makeThrottle } from "../../backends/external/throttle.ts";
import type { LoginFailure } from "./diagnose.ts";
import { notTried } from "./lockout.ts";
import { isChangedPassword, type Login, placeOf, type Problem } from "./plan.ts";
import type { Outcome, ServerResult } from "./server.ts";
import type { Session, SessionError } from "./session.ts";

interface Options {
  readonly perSecond: number;
  /** Takes kinit's exit code and output. Undefined is a login that worked. */
  readonly diagnose: (login: Login, output: string) => LoginFailure | undefined;
}

/** Failures that every further login would have too. */
const FINAL = new Set(["KdcUnreachable", "NotChecked"]);

/** Makes at most one failed login for each principal, and none after the first that no KDC answered. */
export const trySparingly = (
  server: ServerKey,
  session: Session,
  logins: ReadonlyArray<Login>,
  { perSecond, diagnose }: Options,
): Effect.Effect<ServerResult, SessionError> =>
  Effect.gen(function* () {
    const throttle = makeThrottle(() => perSecond);
    const outcomes: Array<Outcome> = [];
    const problems: Array<Problem> = [];
    const failed = new Set<string>();
    let isOver = false;
    yield* session.forEach(logins, (login) =>
      Effect.gen(function* () {
        if (isChangedPassword(login)) return void outcomes.push("Skipped");
        if (isOver) return;
        if (failed.has(login.principal))
          return void problems.push(notTried(login, "another login of this principal has just failed"));
        yield* throttle(1);
        const failure = diagnose(login, yield* session.kinit(login));
        outcomes.push(failure ?? "Passed");
        if (!failure) return;
        failed.add(login.principal);
        isOver = FINAL.has(failure.reason);
        problems.push(
          isOver
            ? {
                object: serverTitle(server),
                ...failure,
                message: `${failure.message} No further login was tried.`,
              }
            : { ...placeOf(login), ...failure },
        );
      }),
    );
    return { outcomes, problems };
  });
