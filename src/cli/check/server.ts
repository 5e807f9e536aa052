import { Array as Arr, Effect } from "effect";
import { KDC_LABEL } from "../../api/names.ts";
import { type ServerKey, serverTitle } from "../../api/servers.ts";
import { KDC_CONTAINER, namesOf } from "../../backends/managed/names.ts";
import { controls, isReady } from "../../servers/pods/pod.ts";
import type { KubeError } from "../../kube/errors.ts";
import { Pod, StatefulSet } from "../../kube/kind.ts";
import { Kube } from "../../kube/kube.ts";
import { type Ref, refOf } from "../../kube/object.ts";
import { diagnose, type LoginFailure } from "./diagnose.ts";
import { isChangedPassword, type Login, placeOf, type Problem } from "./plan.ts";
import { openSession } from "./session.ts";

/** `Skipped` is an initial password that its owner has changed. */
export type Outcome = LoginFailure | "Passed" | "Skipped";

export interface ServerResult {
  /** One for each login at each KDC. */
  readonly outcomes: ReadonlyArray<Outcome>;
  readonly problems: ReadonlyArray<Problem>;
  /** Nothing was tried, since the user lacks a right in the server's namespace. */
  readonly isForbidden?: true;
}

/** Checks each pod's owner, so that keys are never sent to a pod that only has the server's labels. */
export const readyPods = (
  { namespace, name }: Ref,
  label: string,
  setNames: ReadonlyArray<string>,
): Effect.Effect<ReadonlyArray<Ref>, KubeError, Kube> =>
  Effect.gen(function* () {
    const kube = yield* Kube;
    const selection = { namespace, labelSelector: `${label}=${name}` };
    const sets = (yield* kube.list(StatefulSet, selection)).filter(({ metadata }) =>
      setNames.includes(metadata.name),
    );
    const pods = yield* kube.list(Pod, selection);
    return pods
      .filter((pod) => isReady(pod) && sets.some((set) => controls(set, pod)))
      .map(({ metadata }) => metadata);
  });

const tryLogins = (script: string, pod: Ref, logins: ReadonlyArray<Login>) =>
  Effect.flatMap(openSession(pod, KDC_CONTAINER, ["bash", "-c", script]), (session) =>
    session.forEach<Outcome>(logins, (login) => {
      const version = session.versions.get(`${login.principal}@${login.realm}`);
      // The KDC shows a changed password before the operator has recorded it.
      if (
        isChangedPassword(login) ||
        (login.by === "initial" && version !== undefined && version !== login.version)
      )
        return Effect.succeed("Skipped");
      return Effect.map(session.kinit(login), (output) => diagnose(login, output, version) ?? "Passed");
    }),
  );

/** Reports each distinct failure of a login once, with the KDCs at which it happened. */
const problemsOf = (login: Login, outcomes: ReadonlyArray<readonly [kdc: string, Outcome]>) => {
  const failures = outcomes.flatMap(([kdc, cause]) => (typeof cause === "string" ? [] : { kdc, cause }));
  return Object.values(Arr.groupBy(failures, ({ cause }) => cause.message)).map((same) => ({
    ...placeOf(login),
    kdcs: same.map(({ kdc }) => kdc),
    ...same[0].cause,
  }));
};

export const POD_RIGHTS = "list pods and statefulsets there, and exec into pods";

type Failure = { readonly message: string; readonly status?: number };

const notChecked = (server: ServerKey, { message, status }: Failure, rights = POD_RIGHTS): Problem => {
  const remedy = status === 403 ? `Ask someone who may ${rights}.` : "Try again.";
  return {
    object: serverTitle(server),
    reason: "NotChecked",
    message: `${message.replace(/\.?$/, ".")} ${remedy}`,
  };
};

export const failedToCheck = (server: ServerKey, error: Failure, rights?: string): ServerResult => ({
  outcomes: [],
  problems: [notChecked(server, error, rights)],
  ...(error.status === 403 && { isForbidden: true }),
});

/** Tries the logins at every ready KDC of a KrbServer. A KDC that fails is reported, and the others go on. */
export const checkServer = (
  script: string,
  server: ServerKey,
  logins: ReadonlyArray<Login>,
): Effect.Effect<ServerResult, never, Kube> =>
  Effect.gen(function* () {
    const ref = refOf(server);
    const { primary, replica } = namesOf(ref.name);
    const kdcs = yield* readyPods(ref, KDC_LABEL, [primary, replica]);
    if (kdcs.length === 0) {
      const message = "No KDC is ready, so no login works. The command status says why.";
      return { outcomes: [], problems: [{ object: serverTitle(server), reason: "NoReadyKdc", message }] };
    }
    const [errors, results] = yield* Effect.partition(
      kdcs,
      (pod) =>
        Effect.mapBoth(Effect.scoped(tryLogins(script, pod, logins)), {
          onFailure: (error: Failure) => ({ kdc: pod.name, error }),
          onSuccess: (outcomes) => ({ kdc: pod.name, outcomes }),
        }),
      { concurrency: "unbounded" },
    );
    const failures = logins.flatMap((login, at) =>
      problemsOf(
        login,
        results.map(({ kdc, outcomes }) => [kdc, outcomes[at]!]),
      ),
    );
    const unchecked = errors.map(({ kdc, error }) => ({ ...notChecked(server, error), kdcs: [kdc] }));
    const isForbidden = results.length === 0 && errors.every(({ error }) => error.status === 403);
    return {
      outcomes: results.flatMap(({ outcomes }) => outcomes),
      problems: [...unchecked, ...failures],
      ...(isForbidden && { isForbidden }),
    };
  }).pipe(Effect.catchAll((error) => Effect.succeed(failedToCheck(server, error))));
