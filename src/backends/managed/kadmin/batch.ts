import { Array as Arr, Clock, Effect, Either } from "effect";
import { loadableLines } from "../../../kerberos/dump.ts";
import type { PrincipalCodec } from "../../../kerberos/principal-codec.ts";
import { type Change, nameOf } from "../../../lifecycle/change.ts";
import { type Command, commandLine, NAME_EXISTS } from "../../pod/command.ts";
import { addPlaceholder } from "./commands.ts";
import type { Call } from "./error.ts";
import type { Inventory } from "./inventory.ts";
import { batchSize } from "./metrics.ts";
import { type Protocol, tryAsk } from "./protocol.ts";
import type { Snapshot } from "./snapshot.ts";
import { planWrite, stillApplies, type Write } from "./writes.ts";

/** The KDC's error text for each name whose change it refused. */
export type Failures = Map<string, string>;

type Load = Extract<Write, { _tag: "Load" }>;
type Create = Extract<Change, { _tag: "Create" }>;

const isLoad = (write: Write): write is Load => write._tag === "Load";

/** The items whose command can be sent, each with its line. The others go into `failures`. */
const sendable = <A extends { readonly name: string; readonly command: Command }>(
  items: ReadonlyArray<A>,
  failures: Failures,
): ReadonlyArray<A & { readonly text: string }> =>
  items.flatMap((item) => {
    const line = commandLine(item.command);
    if (Either.isLeft(line)) failures.set(item.name, `a kadmin command ${line.left}`);
    return Either.isRight(line) ? [{ ...item, text: line.right }] : [];
  });

const textOf = (items: ReadonlyArray<{ readonly text: string }>): Buffer =>
  Buffer.from(items.map(({ text }) => `${text}\n`).join(""));

/** Gives the function that writes one batch of changes, and returns the names that others changed first. */
export const batchWriter = (
  protocol: Protocol,
  codec: PrincipalCodec,
  snapshot: Snapshot,
  inventory: Inventory,
): ((changes: ReadonlyArray<Change>, failures: Failures) => Call<ReadonlyArray<string>>) => {
  const { changedByOthers, countWrites } = inventory;

  /** Stores each whose name is free. Returns those where the KDC has a principal or a placeholder. */
  const create = Effect.fnUntraced(function* (creates: ReadonlyArray<Create>, failures: Failures) {
    const now = yield* Clock.currentTimeMillis;
    const items = sendable(
      creates.map((change) => {
        const { name } = change.after;
        const line = codec.encode(change.after, undefined, now);
        return { change, name, line, command: addPlaceholder(codec.fullName(name)) };
      }),
      failures,
    );
    if (items.length === 0) return [];
    const payload = Buffer.concat([textOf(items), loadableLines(items.map(({ line }) => line))]);
    const answers = yield* protocol.askEach(
      { name: "create", arguments: [items.length], payload },
      items.length,
    );
    return items.flatMap(({ change, name, line }, at) => {
      const answer = answers[at]!;
      if (answer === "reserved" || answer.includes(NAME_EXISTS)) return [change];
      if (answer === "stored") {
        countWrites(2);
        snapshot.recordWrite(name, line);
      } else failures.set(name, answer);
      return [];
    });
  });

  /**
   * A load stops at the first record that is refused, so a failed one is halved until that is found. With `ifLogAt`,
   * it returns false, and has written nothing, if the update log is anywhere else.
   */
  const loadEntries = (
    loads: ReadonlyArray<Load>,
    failures: Failures,
    ifLogAt?: ReadonlyArray<number>,
  ): Call<boolean> =>
    Effect.gen(function* () {
      if (loads.length === 0) return true;
      const lines = loads.flatMap((write) => write.lines);
      const name = ifLogAt ? "put_if_log_at" : "put";
      const loaded = yield* tryAsk(protocol, { name, arguments: ifLogAt, payload: loadableLines(lines) });
      if (Either.isRight(loaded)) {
        if (loaded.right.length > 0) return false;
        countWrites(lines.length);
        for (const { name, lines } of loads) snapshot.recordWrite(name, lines.at(-1));
        return true;
      }
      inventory.forgetWrites();
      if (loads.length === 1) failures.set(loads[0]!.name, loaded.left);
      else for (const half of Arr.splitAt(loads, loads.length >> 1)) yield* loadEntries(half, failures);
      return true;
    });

  /** Returns the names that someone removed before they could be modified. */
  const runCommands = Effect.fnUntraced(function* (writes: ReadonlyArray<Write>, failures: Failures) {
    const items = sendable(
      writes.flatMap((write) =>
        write._tag === "Load" ? [] : write.commands.map((command) => ({ name: write.name, command })),
      ),
      failures,
    );
    if (items.length === 0) return [];
    const answers = yield* protocol.askEach({ name: "ask_kadmin", payload: textOf(items) }, items.length);
    for (const [at, { name, command }] of items.entries()) {
      if (answers[at]!.includes(command.success)) countWrites(1);
      else if (!answers[at]!.includes("Principal does not exist")) failures.set(name, answers[at]!);
    }
    for (const { _tag, name } of writes)
      if (_tag === "Remove" && !failures.has(name)) snapshot.recordWrite(name, undefined);

    const modified = writes.filter((write) => write._tag === "Modify").map((write) => write.name);
    if (modified.length === 0) return [];
    // Only a dump shows exactly what kadmin has stored.
    const unreported = modified.filter((name) => !changedByOthers.has(name));
    yield* inventory.take;
    for (const name of unreported) if (snapshot.principals.has(name)) changedByOthers.delete(name);
    return modified.filter((name) => !snapshot.principals.has(name));
  });

  const applies = (change: Change) => stillApplies(change, snapshot.principals.get(nameOf(change)));

  return Effect.fnUntraced(function* (changes: ReadonlyArray<Change>, failures: Failures) {
    batchSize.observe(changes.length);
    const creates = changes.filter((change) => change._tag === "Create");
    const outdated = creates.filter((change) => !applies(change));
    const taken = yield* create(creates.filter(applies), failures);
    // A name that is taken by a placeholder, as a crash or a refused load leaves it, is loaded as an update is.
    const open = [...taken, ...changes.filter((change) => change._tag !== "Create")];
    const now = yield* Clock.currentTimeMillis;
    const plan = () => open.filter(applies).map((change) => planWrite(codec, change, now));

    // Most updates are loads that nobody else has got ahead of, and take one request.
    const expected = taken.length === 0 && open.every(applies) ? plan() : undefined;
    const ifLogAt = inventory.expectedLog();
    if (expected?.every(isLoad) && ifLogAt && (yield* loadEntries(expected, failures, ifLogAt)))
      return outdated.map(nameOf);

    yield* inventory.ensureExact;
    const conflicts = [...outdated, ...open.filter((change) => !applies(change))].map(nameOf);
    const writes = plan();
    yield* loadEntries(writes.filter(isLoad), failures);
    return [...conflicts, ...(yield* runCommands(writes, failures))];
  });
};
