import { Array as Arr, Clock, Effect } from "effect";
import { Principalss, type Problem, type StoredPrincipals } from "../../api/principals.ts";
import { hasExpired, lowest } from "../../kerberos/settings.ts";
import type { KubeError } from "../../kube/errors.ts";
import type { OwnedResult, PrincipalResult } from "../../lifecycle/result.ts";
import type { ConvergeResult } from "../../realm/principal-writer.ts";
import type { IndexedRealm } from "../../realm/realm.ts";
import { withDefaults } from "../../realm/rotation-settings.ts";
import type { Readiness } from "../../runtime/conditions.ts";
import type { Stall } from "../../runtime/errors.ts";
import { Events, warnAndLog } from "../../runtime/events.ts";
import type { PassResult } from "../../runtime/pass.ts";
import { report } from "../../runtime/status.ts";
import { type CheckedEntry, failureOf } from "./admit.ts";
import { pendingBindingOf } from "./binding.ts";
import type { CachedPrincipals, ClusterState } from "./cluster-state.ts";
import { bind, previousFields } from "./previous-status.ts";
import { nextStepAt, rotationEvents, rotationStatus } from "./rotation-status.ts";
import type { ParsedSpec } from "./spec/parse.ts";
import { type Plan, problemOf } from "./spec/plan.ts";
import { warningsOf } from "./warnings.ts";
import { type Requests, requestsOf } from "../../api/requests.ts";

const MAX_PROBLEMS = 20;

/** These failures end by themselves when something appears. All others need a person. */
const TRANSIENT = new Set([
  "PasswordNotFound",
  "StatefulSetNotFound",
  "NamespaceNotFound",
  "ServerNotReady",
  "KdcUnreachable",
  "NotReplicated",
]);

/** What a pass that served an object has found and done. */
interface Outcome extends ConvergeResult {
  readonly handle: IndexedRealm;
  readonly parsed: ParsedSpec;
  readonly plan: Plan;
  readonly entries: ReadonlyArray<CheckedEntry>;
  readonly handled: Requests;
}

export const isReady = ({ status, metadata }: StoredPrincipals): boolean =>
  status?.processed === true && status.observedGeneration === metadata.generation;

/** In the order of the spec, whichever Secrets were written first. */
const problemsOf = ({ parsed, plan, entries, results }: Outcome): ReadonlyArray<Problem> => {
  const failed = new Map(Object.entries(Arr.groupBy(entries.filter(failureOf), (entry) => entry.secret)));
  const unrevoked = [...results].flatMap(([name, result]) => {
    if (result._tag !== "Refused" || !result.exists || plan.entries.has(name)) return [];
    const { reason, message } = result.failure;
    return [problemOf(name, { reason, message: `it was removed, and is not yet revoked: ${message}` })];
  });
  const ordered = parsed.targets.flatMap((secret) => failed.get(secret) ?? []);
  // A host that pods share fails in each pod's keytab, and is reported once.
  const distinct = new Map(
    ordered.map((entry, at) => {
      const problem = problemOf(entry.name, failureOf(entry)!);
      return [entry.inPodKeytab ? `${problem.name} ${problem.message}` : at, problem];
    }),
  );
  return [...unrevoked, ...plan.problems, ...distinct.values()];
};

const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** A problem that needs a person is named before one that will end by itself. */
const readinessOf = (
  problems: ReadonlyArray<Problem>,
  { plan, parsed }: Outcome,
  served: ReadonlyArray<OwnedResult>,
  now: number,
): Readiness => {
  const first = problems.find(({ reason }) => !TRANSIENT.has(reason)) ?? problems[0];
  if (!first) {
    const message = `${counted(plan.entries.size, "principal")} in ${counted(parsed.targets.length, "Secret")}.`;
    const unusable = Object.entries({
      Disabled: served.filter(({ state }) => state.keyState.disabled).length,
      Expired: served.filter(({ principal }) => hasExpired(principal.settings, now)).length,
    }).flatMap(([title, count]) => (count > 0 ? [`${title}: ${count}.`] : []));
    return { state: "Ready", reason: "Published", message: [message, ...unusable].join(" ") };
  }
  const more =
    problems.length > 1 ? ` (${counted(problems.length, "problem")} in all: see status.problems.)` : "";
  return {
    state: TRANSIENT.has(first.reason) ? "Reconciling" : "Stalled",
    reason: first.reason,
    message: `Entry ${first.name}: ${first.message}${more}`,
  };
};

const isPostponed = (result: PrincipalResult): boolean =>
  result._tag === "Owned" && result.postponed !== undefined;

/** Writes the status and the events of a pass that served the object, and says when its next pass is due. */
export const reportServed = (
  cluster: ClusterState,
  object: CachedPrincipals,
  outcome: Outcome,
): Effect.Effect<PassResult, KubeError | Stall, Events> =>
  Effect.gen(function* () {
    const pending = pendingBindingOf(cluster, object);
    if (pending) return yield* bind(cluster, object, pending);
    const { parsed, plan, entries, changed, handled } = outcome;
    const problems = problemsOf(outcome);
    const results = [...plan.entries.keys()].flatMap((name) => outcome.results.get(name) ?? []);
    const own = results.filter(
      (result): result is OwnedResult =>
        result._tag === "Owned" && result.state.namespace === object.metadata.namespace,
    );
    const served = own.filter((result) => result.publishable);
    const now = yield* Clock.currentTimeMillis;
    const readiness = readinessOf(problems, outcome, served, now);
    const previous = previousFields(cluster, object, readiness);

    // Requests stay open until the KDC has taken them. So does a rekey for a principal that is not served,
    // so that a leaked key cannot come back with it.
    const isUnwritten = results.some((result) =>
      result._tag === "Refused" ? result.exists : isPostponed(result),
    );
    const { rotationDefaults } = outcome.handle.realm;
    const { every, propagationDelay } = withDefaults(parsed.rotation, rotationDefaults);
    const rotation = rotationStatus(served, {
      handled: {
        rotate: isUnwritten ? previous.rotation?.lastHandledRotate : handled.rotate,
        rekey:
          isUnwritten || served.length < own.length ? previous.rotation?.lastHandledRekey : handled.rekey,
      },
      requested: requestsOf(object),
      scheduled: every !== undefined,
      createdAt: Date.parse(object.metadata.creationTimestamp!),
    });
    const warnings = warningsOf(object, parsed, entries, served, outcome.handle.realm);
    yield* report(cluster.objects, object, readiness, {
      ...previous,
      clientImage: outcome.handle.realm.image ?? cluster.options.kdcImage,
      totalPrincipalCount: plan.entries.size + new Set(plan.problems.map(({ name }) => name)).size,
      lastPrincipalCount: changed.size || previous.lastPrincipalCount,
      problems: problems.length > 0 ? problems.slice(0, MAX_PROBLEMS) : undefined,
      warnings: warnings.length > 0 ? warnings : undefined,
      rotation: { ...rotation, propagationDelay: rotationDefaults.propagationDelay && propagationDelay },
    });
    for (const warning of warnings.filter((one) => !object.status?.warnings?.includes(one)))
      yield* warnAndLog(Principalss, object, "LikelyMistake", warning);
    for (const [reason, message] of rotationEvents(object.status?.rotation, rotation, changed.size > 0))
      yield* Effect.zipRight(
        (yield* Events).normal(Principalss, object, reason, message),
        Effect.logInfo(message),
      );

    // No watch reports that a quota was raised or a permission given, so a failure is retried at the next resync.
    const isFailing =
      entries.some(failureOf) ||
      [...outcome.results.values()].some((result) => result._tag === "Refused" || isPostponed(result));
    const expiries = served
      .map(({ principal }) => principal.settings?.expiresAt)
      .filter((time = 0) => time > now);
    const retry = isFailing ? (yield* Clock.currentTimeMillis) + cluster.objects.resyncMs : undefined;
    return { wakeAt: lowest([nextStepAt(served), retry, ...expiries]) };
  });
