import { Clock, Deferred, Effect, Exit, type Scope } from "effect";
import { KrbServers } from "../../api/krb-server.ts";
import { Principalss } from "../../api/principals.ts";
import type { ObjectKey } from "../../kube/object.ts";
import type { Change } from "../../lifecycle/change.ts";
import { decide, type Decision, type Verdict, withoutChange } from "../../lifecycle/decide.ts";
import type { Failure } from "../../lifecycle/failure.ts";
import type { Origin, Situation } from "../../lifecycle/input.ts";
import { namespaceOf } from "../../lifecycle/state.ts";
import { BackendError, type WriteResult } from "../../realm/backend.ts";
import { MAX_BATCH, nextBatchLimit } from "../../realm/batch-limit.ts";
import type { Realm } from "../../realm/realm.ts";
import { concernedWith, situationOf } from "./claims.ts";
import { growthProblem } from "./quota.ts";
import type { View } from "./world.ts";

// Keeps slow password work from holding up the other objects.
const GATHER_MS = 30;
const MAX_CONFLICTS = 3;

const CONTENDED: Failure = {
  reason: "KdcRefused",
  message: "someone keeps changing it in the KDC. It is tried again.",
};

export interface Order {
  readonly names: Iterable<string>;
  readonly origins?: ReadonlyMap<string, Origin>;
  /** The object that asks, and so need not be woken. */
  readonly by?: ObjectKey;
  /** Urgent orders have every second batch to themselves. */
  readonly urgent?: boolean;
}

export interface Outcome {
  readonly verdicts: ReadonlyMap<string, Verdict>;
  /** The principals that changed in a way that clients can notice. */
  readonly changed: ReadonlySet<string>;
}

interface Job {
  readonly order: Order;
  /** Taken from the end. */
  readonly left: Array<string>;
  readonly outcome: { verdicts: Map<string, Verdict>; changed: Set<string> };
  readonly done: Deferred.Deferred<Outcome, BackendError>;
  defect?: Exit.Exit<never>;
  /** How often others have changed a name just before it was written. */
  readonly conflicts: Map<string, number>;
}

interface Step extends Decision {
  readonly job: Job;
  readonly name: string;
  readonly situation: Situation;
}

/** Brings principals to the state that all their claims ask for. */
export type Converge = (order: Order) => Effect.Effect<Outcome, BackendError>;

/**
 * The one writer of a realm's principals. It gathers the orders of many passes into batches, and decides
 * on each principal just before it writes, so two objects that share one never work from different facts.
 */
export const makeSteward = (
  view: View<Realm>,
  wake: (keys: Iterable<ObjectKey>) => void,
  scope: Scope.Scope,
): Converge => {
  const jobs = new Set<Job>();
  let running = false;
  let limit = MAX_BATCH;
  let urgentOnly = false;

  const end = (job: Job, exit: Exit.Exit<Outcome, BackendError>): void => {
    jobs.delete(job);
    Deferred.unsafeDone(job.done, exit);
  };

  const decideWithinLimits = (situation: Situation): Decision => {
    const decision = decide(situation);
    const { change } = decision;
    if (!change || change._tag === "Remove") return decision;
    const problem = growthProblem(view.ledger, change);
    if (problem) return { verdict: withoutChange(decision, problem, situation), material: false };
    view.ledger.reserve(situation.current, change.after);
    return decision;
  };

  /** One name from each job in turn. A name that the batch already changes waits for the next. */
  const gather = (now: number): ReadonlyArray<Step> => {
    const steps: Array<Step> = [];
    const changing = new Set<string>();
    const deadline = performance.now() + GATHER_MS;
    const urgent = [...jobs].filter((job) => job.order.urgent);
    urgentOnly = !urgentOnly && urgent.length > 0;
    const turns = urgentOnly ? urgent : [...jobs];
    for (const job of turns) {
      if (changing.size >= limit || (steps.length > 0 && performance.now() > deadline)) break;
      const name = job.left.at(-1);
      if (name === undefined || changing.has(name)) continue;
      job.left.pop();
      try {
        const current = view.realm.backend.principals.get(name);
        const situation = situationOf(view, name, current, job.order.origins?.get(name), now);
        const decision = decideWithinLimits(situation);
        if (decision.change) changing.add(name);
        steps.push({ ...decision, job, name, situation });
        turns.push(job);
        jobs.delete(job);
        jobs.add(job);
      } catch (defect) {
        // The job's other names are still written, since they may be revocations.
        job.defect ??= Exit.die(defect);
      }
    }
    return steps;
  };

  /** Why the step's change was not written, unless it was, or is to be decided on again. */
  const failureOf = (
    { job, name, change }: Step,
    results: ReadonlyMap<string, WriteResult>,
  ): Failure | "Again" | undefined => {
    const refusal = results.get(name);
    if (change && refusal?._tag === "Refused")
      return { reason: refusal.reason, message: `${refusal.message}.` };
    if (refusal?._tag !== "Conflict") return undefined;
    job.conflicts.set(name, (job.conflicts.get(name) ?? 0) + 1);
    return job.conflicts.get(name)! > MAX_CONFLICTS ? CONTENDED : "Again";
  };

  /** Says whether the step's change was written. */
  const settle = (step: Step, applied: ReadonlyMap<string, WriteResult>): boolean => {
    const { job, name, verdict, change, material, situation } = step;
    const failure = failureOf(step, applied);
    if (failure === "Again") job.left.push(name);
    else job.outcome.verdicts.set(name, failure ? withoutChange(step, failure, situation) : verdict);
    if (failure || !change) return false;

    view.world.revocations.noteChange(view.realm, change);
    if (change._tag !== "Remove") view.ledger.note(change.after);
    if (!material) return true;
    job.outcome.changed.add(name);
    const namespace = namespaceOf(change._tag === "Remove" ? change.before : change.after);
    wake(concernedWith(view, namespace, name).filter((key) => key !== job.order.by));
    return true;
  };

  /** On the server, where its administrator looks, and on the object, where its tenant does. */
  const tell = ({ verdict, notices = [] }: Step): Effect.Effect<void> =>
    Effect.gen(function* () {
      const { events, objects } = view.world;
      const state = verdict._tag === "Ours" ? verdict.managed.state : undefined;
      const holder = state && objects.get(`${state.namespace}/${state.holder ?? ""}`);
      for (const { reason, message } of notices) {
        if (holder) yield* events.warning(Principalss, holder, reason, message);
        yield* events.warning(KrbServers, view.realm.server, reason, message);
        yield* Effect.annotateLogs(Effect.logWarning(message), { reason });
      }
    });

  const batch = Effect.gen(function* () {
    const { backend: database } = view.realm;
    const steps = gather(yield* Clock.currentTimeMillis);
    const changes = steps.flatMap((step): ReadonlyArray<Change> => (step.change ? [step.change] : []));
    const startedAt = performance.now();
    const applied = changes.length > 0 ? yield* database.apply(changes) : new Map<string, WriteResult>();
    limit = nextBatchLimit(limit, changes.length, performance.now() - startedAt);
    const written = steps.filter((step) => settle(step, applied));
    for (const [name, { _tag }] of applied) {
      if (_tag !== "Conflict") continue;
      const found = database.principals.get(name);
      wake(concernedWith(view, found && namespaceOf(found), name));
    }
    for (const step of written) if (step.notices?.length) yield* tell(step);
    for (const job of jobs) if (job.left.length === 0) end(job, job.defect ?? Exit.succeed(job.outcome));
  }).pipe(
    Effect.catchAllCause((cause) =>
      Effect.sync(() => jobs.forEach((job) => end(job, Exit.failCause(cause)))),
    ),
  );

  // Between batches the event loop gets a turn, which also lets more orders arrive.
  const pause = Effect.async<void>((resume) => void setImmediate(() => resume(Effect.void)));
  const drain = Effect.whileLoop({
    while: () => (running = jobs.size > 0),
    body: () => Effect.zipRight(pause, batch),
    step: () => {},
  });

  return (order) =>
    Effect.gen(function* () {
      const outcome = { verdicts: new Map<string, Verdict>(), changed: new Set<string>() };
      const left = [...new Set(order.names)].reverse();
      if (left.length === 0) return outcome;
      const done = yield* Deferred.make<Outcome, BackendError>();
      jobs.add({ order, left, outcome, done, conflicts: new Map() });
      if (!running) {
        running = true;
        yield* Effect.forkIn(drain, scope);
      }
      return yield* Deferred.await(done);
    });
};
