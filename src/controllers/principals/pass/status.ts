import type { PrincipalsStatus, Problem, StoredPrincipals } from "../../../api/principals.ts";
import { keyOf } from "../../../kube/object.ts";
import { needsPerson } from "../../../lifecycle/failure.ts";
import type { Readiness } from "../../../runtime/conditions.ts";
import { validSpecOf } from "../spec/parse.ts";
import { handledRequestsOf } from "../spec/requests.ts";
import { secretsOf, type World } from "../world.ts";

const MAX_PROBLEMS = 20;

export type Fields = Omit<PrincipalsStatus, "conditions" | "observedGeneration">;

export const isReady = ({ status, metadata }: StoredPrincipals): boolean =>
  status?.processed === true && status.observedGeneration === metadata.generation;

const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** A problem that needs a person is named before one that will pass. */
export const readinessOf = (
  problems: ReadonlyArray<Problem>,
  { principals, disabled, secrets }: { principals: number; disabled: number; secrets: number },
): Readiness => {
  const first = problems.find(needsPerson) ?? problems[0];
  if (!first) {
    return {
      state: "Ready",
      reason: "Published",
      message: `${counted(principals, "principal")} in ${counted(secrets, "Secret")}.${disabled > 0 ? ` Disabled: ${disabled}.` : ""}`,
    };
  }
  const more =
    problems.length > 1 ? ` (${counted(problems.length, "problem")} in all: see status.problems.)` : "";
  return {
    state: needsPerson(first) ? "Stalled" : "Reconciling",
    reason: first.reason,
    message: `Entry ${first.name}: ${first.message}${more}`,
  };
};

/** The status for a pass that did not get to the entries: what was known stays, open requests included. */
export const standingFields = (
  world: World,
  object: StoredPrincipals,
  { state, message }: Readiness,
): Fields => {
  const { status } = object;
  const reading = validSpecOf(object);
  const handled = handledRequestsOf(object, () => secretsOf(world, keyOf(object.metadata)));
  return {
    processed: state === "Ready",
    error: state === "Ready" ? "" : message,
    server: reading?.server,
    totalPrincipalCount:
      status?.totalPrincipalCount ?? new Set(reading?.spec.list.map(({ name }) => name)).size,
    lastPrincipalCount: status?.lastPrincipalCount ?? 0,
    rotation: {
      phase: "Idle",
      ...status?.rotation,
      lastHandledRotate: handled.rotate,
      lastHandledRekey: handled.rekey,
    },
  };
};

export const listed = (problems: ReadonlyArray<Problem>): ReadonlyArray<Problem> | undefined =>
  problems.length > 0 ? problems.slice(0, MAX_PROBLEMS) : undefined;
