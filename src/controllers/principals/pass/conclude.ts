import { Array as Arr, Effect, Either } from "effect";
import { Principalss, type Problem, type StoredPrincipals } from "../../../api/principals.ts";
import type { KubeError } from "../../../kube/errors.ts";
import type { Served } from "../../../lifecycle/decide.ts";
import { problemOf } from "../../../lifecycle/failure.ts";
import { Events } from "../../../runtime/events.ts";
import { report } from "../../../runtime/status.ts";
import type { Plan } from "../spec/entries.ts";
import type { ParsedSpec } from "../spec/parse.ts";
import { type Requests, requestsOf } from "../spec/requests.ts";
import type { Pass } from "./context.ts";
import type { Delivery } from "./deliver.ts";
import { milestones, nextStep, rotationStatus } from "./rotation-status.ts";
import { listed, readinessOf, standingFields } from "./status.ts";

export interface Result {
  readonly reading: ParsedSpec;
  readonly plan: Plan;
  readonly delivery: Delivery;
  readonly handled: Requests;
}

/** In the order of the spec, whichever Secrets were written first. */
const problemsOf = (
  plan: Plan,
  { targets }: ParsedSpec,
  { lines, verdicts }: Delivery,
): ReadonlyArray<Problem> => {
  const failed = Arr.groupBy(
    lines.filter((line) => Either.isLeft(line.outcome)),
    (line) => line.secret,
  );
  const ordered = targets.flatMap((secret) => (Object.hasOwn(failed, secret) ? failed[secret]! : []));
  const unrevoked = [...verdicts].flatMap(([name, verdict]) =>
    verdict._tag === "Refused" && verdict.exists && !plan.wanted.has(name)
      ? [
          problemOf(name, {
            ...verdict.cause,
            message: `it was removed, and is not yet revoked: ${verdict.cause.message}`,
          }),
        ]
      : [],
  );
  return [
    ...unrevoked,
    ...plan.problems,
    ...ordered.flatMap(({ name, outcome }) =>
      Either.isLeft(outcome) ? [problemOf(name, outcome.left)] : [],
    ),
  ];
};

/** Writes the status and the events. Gives the time of the next step of a rotation. */
export const conclude = (
  { world }: Pass,
  object: StoredPrincipals,
  { reading, plan, delivery, handled }: Result,
): Effect.Effect<number | undefined, KubeError, Events> =>
  Effect.gen(function* () {
    const problems = problemsOf(plan, reading, delivery);
    const verdicts = [...plan.wanted.keys()].flatMap((name) => delivery.verdicts.get(name) ?? []);
    const own = verdicts.filter(
      (verdict): verdict is Served =>
        verdict._tag === "Ours" && verdict.managed.state.namespace === object.metadata.namespace,
    );
    const served = own.filter((verdict) => verdict.granted);

    const readiness = readinessOf(problems, {
      principals: plan.wanted.size,
      disabled: served.filter(({ managed }) => managed.state.life.disabled).length,
      secrets: reading.targets.length,
    });
    const standing = standingFields(world, object, readiness);
    // Requests stay open until the KDC has taken them. So does a rekey for a principal that is not served,
    // so that a leaked key cannot come back with it.
    const isUnwritten = verdicts.some((verdict) =>
      verdict._tag === "Refused" ? verdict.exists : verdict._tag === "Ours" && verdict.postponed,
    );
    const rotation = rotationStatus(served, {
      handled: {
        rotate: isUnwritten ? standing.rotation?.lastHandledRotate : handled.rotate,
        rekey:
          isUnwritten || served.length < own.length ? standing.rotation?.lastHandledRekey : handled.rekey,
      },
      asked: requestsOf(object),
      scheduled: reading.spec.rotation?.every !== undefined,
      createdAt: Date.parse(object.metadata.creationTimestamp!),
    });
    yield* report(world.objects, object, readiness, {
      ...standing,
      totalPrincipalCount: plan.wanted.size + new Set(plan.problems.map(({ name }) => name)).size,
      lastPrincipalCount: delivery.changed.size || standing.lastPrincipalCount,
      problems: listed(problems),
      rotation,
    });

    const events = yield* Events;
    for (const [reason, message] of milestones(
      object.status?.rotation,
      rotation,
      delivery.changed.size > 0,
    )) {
      yield* Effect.zipRight(events.normal(Principalss, object, reason, message), Effect.logInfo(message));
    }
    return nextStep(served);
  });
