import { Array as Arr, Effect, Either } from "effect";
import { KDC_LABEL } from "../../api/names.ts";
import { namesOf } from "../../backends/managed/names.ts";
import { controls, isReady } from "../../backends/managed/pods.ts";
import type { KubeError } from "../../kube/errors.ts";
import { Pod, StatefulSet } from "../../kube/kind.ts";
import { Kube } from "../../kube/kube.ts";
import { type ObjectKey, type Ref, refOf } from "../../kube/object.ts";
import { type Outcome, tryLogins } from "./logins.ts";
import type { Login, Problem } from "./plan.ts";

export interface CheckResult {
  /** One for each keytab or password, principal and KDC. */
  readonly passed: number;
  readonly failed: number;
  /** Initial passwords that their owners have changed. */
  readonly skipped: number;
  readonly problems: ReadonlyArray<Problem>;
}

/** Keys go only to pods of the server's own StatefulSets. */
const readyKdcs = ({ namespace, name }: Ref): Effect.Effect<ReadonlyArray<Ref>, KubeError, Kube> =>
  Effect.gen(function* () {
    const kube = yield* Kube;
    const selection = { namespace, labelSelector: `${KDC_LABEL}=${name}` };
    const { primary, replica } = namesOf(name);
    const sets = (yield* kube.list(StatefulSet, selection)).filter(({ metadata }) =>
      [primary, replica].includes(metadata.name),
    );
    const pods = yield* kube.list(Pod, selection);
    return pods
      .filter((pod) => isReady(pod) && sets.some((set) => controls(set, pod)))
      .map(({ metadata }) => metadata);
  });

/** One finding for each cause, with the KDCs that gave it. */
const problemsOf = (
  login: Login,
  outcomes: ReadonlyArray<readonly [kdc: string, Outcome]>,
): ReadonlyArray<Problem> => {
  const failures = outcomes.flatMap(([kdc, cause]) => (typeof cause === "string" ? [] : { kdc, cause }));
  return Object.values(Arr.groupBy(failures, ({ cause }) => cause.message)).map((same) => ({
    object: `Secret ${login.secret}`,
    key: login.key,
    principal: login.principal,
    kdcs: same.map(({ kdc }) => kdc),
    ...same[0].cause,
  }));
};

/** Tries the logins at every ready KDC of a server. A KDC that cannot be asked is a problem, and stops no other. */
export const checkServer = (
  script: string,
  server: ObjectKey,
  logins: ReadonlyArray<Login>,
): Effect.Effect<CheckResult, never, Kube> =>
  Effect.gen(function* () {
    const object = `KrbServer ${server}`;
    const unasked = (error: { readonly message: string; readonly status?: number }): Problem => {
      const remedy =
        error.status === 403
          ? "Ask someone who may list pods and statefulsets there, and exec into pods."
          : "Try again.";
      return { object, reason: "NotChecked", message: `${error.message.replace(/\.?$/, ".")} ${remedy}` };
    };
    const none = (finding: Problem): CheckResult => ({
      passed: 0,
      failed: 0,
      skipped: 0,
      problems: [finding],
    });

    const kdcs = yield* Effect.either(readyKdcs(refOf(server)));
    if (Either.isLeft(kdcs)) return none(unasked(kdcs.left));
    if (kdcs.right.length === 0) {
      return none({
        object,
        reason: "NoReadyKdc",
        message: "No KDC is ready, so no login works. The command status says why.",
      });
    }
    const [problems, answers] = yield* Effect.partition(
      kdcs.right,
      (pod) =>
        Effect.mapBoth(Effect.scoped(tryLogins(script, pod, logins)), {
          onFailure: (error): Problem => ({ ...unasked(error), kdcs: [pod.name] }),
          onSuccess: (outcomes) => ({ kdc: pod.name, outcomes }),
        }),
      { concurrency: "unbounded" },
    );
    const all = answers.flatMap(({ outcomes }) => outcomes);
    return {
      passed: all.filter((outcome) => outcome === "Works").length,
      failed: all.filter((outcome) => typeof outcome !== "string").length,
      skipped: all.filter((outcome) => outcome === "Changed").length,
      problems: [
        ...problems,
        ...logins.flatMap((login, at) =>
          problemsOf(
            login,
            answers.map(({ kdc, outcomes }) => [kdc, outcomes[at]!]),
          ),
        ),
      ],
    };
  });
