import { isDeepStrictEqual } from "node:util";
import { Array as Arr, Effect } from "effect";
import type { RealmKeys } from "../../kerberos/realm-keys.ts";
import { refused, type Refusal, type WriteResult } from "../../realm/backend.ts";
import {
  type AccountWrite,
  type AdminClient,
  mayDisable,
  type WriteOutcome,
} from "../external/admin-client.ts";
import { type Command, commandLine, NAME_EXISTS, remove } from "../pod/command.ts";
import { differences, stepsOf } from "./commands.ts";
import { hasFlag } from "./entry.ts";
import { errorIn, isAbsent, refusalOf } from "./failures.ts";
import { flagsRefusal, keysRefusal, Overrides } from "./overrides.ts";
import { makePolicyCheck } from "./policy.ts";
import { ABSENT, nameRefusal, observe, type Observed } from "./read.ts";
import type { Session } from "./session.ts";
import { unappliedOptions } from "./tickets.ts";

/** MIT has no conditional write, so a name is read again at most so many commands before each step of its write. */
const WRITES_AT_ONCE = 25;
const WRITTEN: WriteResult = { _tag: "Written" };
const CONFLICT: WriteResult = { _tag: "Conflict" };

interface Job {
  readonly write: AccountWrite;
  readonly steps: ReadonlyArray<Command>;
  /** Set when the write has ended otherwise than as asked. */
  failure?: WriteResult;
}

export const makeWrite = (
  session: Session,
  keys: RealmKeys,
  policy: string | undefined,
): AdminClient["write"] => {
  const overrides = new Overrides();
  const checkPolicy = makePolicyCheck(session, policy);
  const fullName = (name: string) => `${name}@${keys.realm}`;

  /** A `Create` needs no reading, since addprinc fails if the name exists. */
  const plan = (write: AccountWrite, { reading, entry }: Observed, noPolicy: Refusal | undefined): Job => {
    const stopped = (failure: WriteResult) => ({ write, steps: [], failure });
    if (reading._tag === "Refused") return stopped(reading);
    const present = reading._tag === "Found" ? reading.account : undefined;
    const expected = write._tag === "Create" ? undefined : write.before;
    if (!isDeepStrictEqual(present, expected) && !mayDisable(write, present)) return stopped(CONFLICT);
    if (write._tag === "Create" && noPolicy) return stopped(noPolicy);
    const steps = stepsOf(write, entry, keys, policy);
    const [problem] = Arr.getLefts(steps.map(commandLine));
    const refusal =
      nameRefusal(write.name, keys.realm) ??
      (problem ? refused(`a kadmin command ${problem}`) : overrides.refusalOf(write, steps, present));
    return refusal ? stopped(refusal) : { write, steps };
  };

  const failureOf = ({ name }: AccountWrite, { verb, success }: Command, answer: string) => {
    if (answer.includes(success)) return undefined;
    if (errorIn(answer) === NAME_EXISTS || isAbsent(answer)) return CONFLICT;
    const refusal = refusalOf(answer, fullName(name), session.peers);
    return refusal.reason === "KdcAccessDenied" ? overrides.note(name, [verb], refusal) : refusal;
  };

  /** Sends the first step of every job, then the second of those that are still well, and so on. */
  const runSteps = Effect.fnUntraced(function* (jobs: ReadonlyArray<Job>) {
    for (let at = 0; ; at++) {
      const due = jobs.filter(({ steps, failure }) => !failure && at < steps.length);
      if (due.length === 0) return;
      const answers = yield* session.run(
        "batch",
        due.map(({ steps }) => steps[at]!),
      );
      for (const [job, answer] of Arr.zip(due, answers))
        job.failure = failureOf(job.write, job.steps[at]!, answer);
    }
  });

  /** kadmind reports success for a write that its ACL has changed, so only the entry shows what was written. */
  const verify = Effect.fnUntraced(function* (write: AccountWrite, { reading, entry }: Observed) {
    const { name } = write;
    if (write._tag === "Remove") return { result: WRITTEN, reading };
    if (reading._tag !== "Found") return { result: reading._tag === "Absent" ? CONFLICT : reading, reading };
    const otherKeys = write.password && keysRefusal(entry!, write.password);
    if (otherKeys && write._tag === "Create") {
      // Its mark names keys that it does not have, so it must not stay.
      yield* session.run("batch", [remove(fullName(name))]);
      const after = (yield* observe(session, keys, [name])).get(name)!;
      return { result: overrides.note(name, ["addprinc"], otherKeys), reading: after.reading };
    }
    if (otherKeys) return { result: overrides.note(name, ["cpw"], otherKeys), reading, madeOtherKeys: true };
    if (write._tag === "Create" && !hasFlag(entry!, "requiresPreauth"))
      yield* Effect.logWarning(
        `The KDC made ${fullName(name)} without +requires_preauth, which kadm5.acl forbids`,
      );
    const options = [
      ...differences(reading.account, write.settings),
      ...unappliedOptions(write, reading.account),
    ];
    return {
      result: options.length > 0 ? overrides.note(name, options, flagsRefusal(options)) : WRITTEN,
      reading,
    };
  });

  const attempt = Effect.fnUntraced(function* (
    writes: ReadonlyArray<AccountWrite>,
    before: ReadonlyMap<string, Observed>,
  ) {
    const noPolicy = writes.some(({ _tag }) => _tag === "Create") ? yield* checkPolicy : undefined;
    const jobs = writes.map((write) => plan(write, before.get(write.name) ?? ABSENT, noPolicy));
    yield* runSteps(jobs);
    const [marks, after] = [new Map<string, string>(), new Map<string, Observed>()];
    for (const { write, steps, failure } of jobs) {
      if (steps.length === 0 && before.has(write.name)) after.set(write.name, before.get(write.name)!);
      else if (failure) continue;
      else if (write._tag === "Remove") after.set(write.name, ABSENT);
      else marks.set(write.name, write.settings.mark);
    }
    const unread = writes.map(({ name }) => name).filter((name) => !after.has(name));
    for (const [name, observed] of yield* observe(session, keys, unread, marks)) after.set(name, observed);

    const outcomes = new Map<string, WriteOutcome>();
    for (const { write, failure } of jobs) {
      const observed = after.get(write.name)!;
      outcomes.set(
        write.name,
        failure ? { result: failure, reading: observed.reading } : yield* verify(write, observed),
      );
    }
    return { outcomes, after };
  });

  const writeSome = Effect.fnUntraced(function* (writes: ReadonlyArray<AccountWrite>) {
    const existing = writes.flatMap(({ _tag, name }) => (_tag === "Create" ? [] : [name]));
    const { outcomes, after } = yield* attempt(writes, yield* observe(session, keys, existing));
    // What stood in the way of these is our own unfinished principal, or is gone again.
    const again = writes.filter(({ _tag, name }) => {
      const { result, reading } = outcomes.get(name)!;
      return _tag === "Create" && result._tag === "Conflict" && reading._tag === "Absent";
    });
    return [...outcomes, ...(yield* attempt(again, after)).outcomes];
  });

  return (writes) =>
    Effect.map(
      Effect.forEach(Arr.chunksOf(writes, WRITES_AT_ONCE), writeSome),
      (outcomes) => new Map(outcomes.flat()),
    );
};
