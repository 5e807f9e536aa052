import { Clock, Deferred, Effect, Exit, FiberId, Mailbox, type Scope } from "effect";
import { Principalss } from "../api/principals.ts";
import type { ObjectKey } from "../kube/object.ts";
import { nameOf } from "../lifecycle/change.ts";
import { resultIfUnwritten } from "../lifecycle/decide.ts";
import type { Failure } from "../lifecycle/failure.ts";
import type { CreatePermit } from "../lifecycle/input.ts";
import type { PrincipalResult } from "../lifecycle/result.ts";
import { namespaceOf } from "../lifecycle/state.ts";
import { yieldToEventLoop } from "../runtime/controller.ts";
import { Events, warnAndLog } from "../runtime/events.ts";
import { BackendError, type WriteResult } from "./backend.ts";
import { MAX_BATCH, nextBatchLimit } from "./batch-limit.ts";
import { Claims } from "./claims.ts";
import { type Decided, failureOf, makeDecisions } from "./decisions.ts";
import type { IndexedRealm } from "./realm.ts";
import { Revocations } from "./revocations.ts";

export interface ConvergeRequest {
  readonly names: Iterable<string>;
  readonly createPermits?: ReadonlyMap<string, CreatePermit>;
  /** The object that asks. The other objects that use a principal are requeued when it changes. */
  readonly requester?: ObjectKey;
  /** Urgent requests have every second batch to themselves. */
  readonly urgent?: boolean;
}

export interface ConvergeResult {
  readonly results: Map<string, PrincipalResult>;
  /** The principals that changed in a way that clients can notice. */
  readonly changed: Set<string>;
}

export interface PrincipalWriter {
  /** Brings principals to the state that all their claims ask for. It fails only if the KDC as a whole does. */
  readonly converge: (request: ConvergeRequest) => Effect.Effect<ConvergeResult, BackendError>;
  /** Lets the requests that were made finish, and refuses later ones. */
  readonly close: Effect.Effect<void>;
}

/** A realm whose KDC is open. `realm` is replaced whenever the server's spec changes. */
export type RealmHandle = IndexedRealm & PrincipalWriter;

/** A request that is being worked on. */
interface Job extends ConvergeRequest, ConvergeResult {
  /** The names still to decide on, the next one last. */
  readonly remaining: Array<string>;
  /** How often someone else has changed each name just before it was written. */
  readonly conflicts: Map<string, number>;
  readonly done: Deferred.Deferred<ConvergeResult, BackendError>;
  /** The lowest has waited longest for its turn. */
  turn: number;
  defect?: Exit.Exit<never>;
}

interface BatchItem extends Decided {
  readonly job: Job;
}

// Deriving keys from passwords is slow, and must not keep the other objects waiting.
const MAX_DECIDING_MS = 30;
const MAX_CONFLICTS = 3;

const CONTENDED: Failure = {
  reason: "KdcRefused",
  message: "someone keeps changing it in the KDC. It is tried again.",
};

/**
 * The one writer of a realm's principals. It batches the requests of many passes, and decides on each principal
 * just before it writes, so two objects that share one never work from different facts. Effect's request
 * batching cannot replace the batching here, which is fair among requests and puts edits ahead of bulk work.
 */
export const makePrincipalWriter = (
  indexed: IndexedRealm,
): Effect.Effect<PrincipalWriter, never, Claims | Revocations | Events | Scope.Scope> =>
  Effect.gen(function* () {
    const [claims, revocations, events, clock] = yield* Effect.all([
      Claims,
      Revocations,
      Events,
      Effect.clock,
    ]);
    const { backend } = indexed.realm;
    const decisions = makeDecisions(claims, indexed, clock);
    const incoming = yield* Mailbox.make<Job>();
    // Not a `Set`: V8 keeps what was deleted from one until its next full collection, and a job holds a whole pass.
    let jobs: ReadonlyArray<Job> = [];
    let lastTurn = 0;
    let limit = MAX_BATCH;
    let urgentOnly = false;

    /** The names that the batch under way changes. */
    let writing: ReadonlySet<string> = new Set();
    let isOpen = true;

    /** Takes one name from each job in turn. A name that the batch already changes waits for the next batch. */
    const nextBatch = (now: number): ReadonlyArray<BatchItem> => {
      const batch: Array<BatchItem> = [];
      const changing = new Set<string>();
      urgentOnly = !urgentOnly && jobs.some((job) => job.urgent);
      const turns = jobs.filter((job) => job.urgent || !urgentOnly).sort((a, b) => a.turn - b.turn);
      for (const job of turns) {
        const isLate = batch.length > 0 && clock.unsafeCurrentTimeMillis() > now + MAX_DECIDING_MS;
        if (changing.size >= limit || isLate) break;
        const name = job.remaining.at(-1);
        if (name === undefined || changing.has(name)) continue;
        job.remaining.pop();
        try {
          batch.push({ job, ...decisions.forWriting(name, job.createPermits, now) });
          if (batch.at(-1)!.change) changing.add(name);
          turns.push(job);
          job.turn = ++lastTurn;
        } catch (defect) {
          // The job's other names are still written, since they may be revocations.
          job.defect ??= Exit.die(defect);
        }
      }
      return batch;
    };

    /** Stores the name's result, or puts the name back to be decided on again. Returns whether it was written. */
    const finish = (item: BatchItem, write: WriteResult | undefined): boolean => {
      const { job, change, input } = item;
      const { name } = input;
      const fail = (failure: Failure): void =>
        void job.results.set(name, resultIfUnwritten(item, failure, input));
      if (write?._tag === "Conflict") {
        const found = backend.principals.get(name);
        claims.requeue(claims.objectsUsing(indexed.realm, found && namespaceOf(found), name));
        job.conflicts.set(name, (job.conflicts.get(name) ?? 0) + 1);
        if (job.conflicts.get(name)! > MAX_CONFLICTS) fail(CONTENDED);
        else job.remaining.push(name);
      } else if (change && write?._tag === "Refused") fail(failureOf(write));
      else job.results.set(name, item.result);
      if (!change || write?._tag !== "Written") return false;

      revocations.rememberChange(indexed.realm, change);
      if (change._tag !== "Remove") indexed.owners.add(change.after);
      if (!item.affectsClients) return true;
      job.changed.add(name);
      const namespace = namespaceOf(change._tag === "Remove" ? change.before : change.after);
      claims.requeue(
        claims.objectsUsing(indexed.realm, namespace, name).filter((key) => key !== job.requester),
      );
      return true;
    };

    /** On the server, where its administrator looks, and on the object, where its tenant does. */
    const warn = ({ result, warnings = [] }: BatchItem): Effect.Effect<void, never, Events> =>
      Effect.forEach(warnings, ({ reason, message }) => {
        const holder =
          result._tag === "Owned" && claims.object(`${result.state.namespace}/${result.state.holder ?? ""}`);
        return Effect.zipRight(
          holder ? events.warning(Principalss, holder, reason, message) : Effect.void,
          warnAndLog(indexed.realm.kind, indexed.realm.server, reason, message),
        );
      });

    const end = (
      ended: ReadonlyArray<Job>,
      exitOf: (job: Job) => Exit.Exit<ConvergeResult, BackendError>,
    ): void => {
      jobs = jobs.filter((job) => !ended.includes(job));
      for (const job of ended) Deferred.unsafeDone(job.done, exitOf(job));
    };

    const writeBatch = Effect.gen(function* () {
      const batch = nextBatch(yield* Clock.currentTimeMillis);
      const changes = batch.flatMap((item) => item.change ?? []);
      for (const change of changes) revocations.forgetIfEnabling(indexed.realm, change);
      writing = new Set(changes.map(nameOf));
      const startedAt = yield* Clock.currentTimeMillis;
      const writes = changes.length > 0 ? yield* backend.apply(changes) : undefined;
      limit = nextBatchLimit(limit, changes.length, (yield* Clock.currentTimeMillis) - startedAt);
      const written = batch.filter((item) => finish(item, writes?.get(item.input.name)));
      for (const item of written) if (item.warnings?.length) yield* warn(item);
      end(
        jobs.filter((job) => job.remaining.length === 0),
        (job) => job.defect ?? Exit.succeed(job),
      );
    }).pipe(
      Effect.catchAllCause((cause) => Effect.sync(() => end(jobs, () => Exit.failCause(cause)))),
      Effect.tap(() => void (writing = new Set())),
    );

    // It ends when the mailbox is closed and empty, since `take` then fails.
    yield* Effect.gen(function* () {
      if (jobs.length === 0) jobs = [yield* incoming.take];
      // Without this, no socket would be read and no request arrive between batches.
      yield* yieldToEventLoop;
      jobs = [...jobs, ...(yield* incoming.clear)];
      yield* writeBatch;
    }).pipe(Effect.forever, Effect.ignore, Effect.interruptible, Effect.forkScoped);

    const converge: PrincipalWriter["converge"] = (request) =>
      Effect.suspend(() => {
        const names = [...new Set(request.names)];
        const empty = (): ConvergeResult => ({ results: new Map(), changed: new Set() });
        if (names.length === 0) return Effect.succeed(empty());
        return Effect.flatMap(backend.lookUp(names), (): Effect.Effect<ConvergeResult, BackendError> => {
          if (!isOpen) return new BackendError({ message: "The connection to the KDC was closed" });
          // A request that needs no write need not wait for the batch under way, unless that changes its principals.
          const isBeingWritten = names.some((name) => writing.has(name));
          const results = isBeingWritten ? undefined : decisions.ifUnchanged(names, request.createPermits);
          if (results) return Effect.succeed({ results, changed: new Set() });
          const done = Deferred.unsafeMake<ConvergeResult, BackendError>(FiberId.none);
          const remaining = names.toReversed();
          incoming.unsafeOffer({
            ...request,
            ...empty(),
            remaining,
            conflicts: new Map(),
            done,
            turn: ++lastTurn,
          });
          return Deferred.await(done);
        });
      });

    const close = Effect.suspend(() => {
      isOpen = false;
      return Effect.asVoid(incoming.end);
    });
    return { converge, close };
  });
