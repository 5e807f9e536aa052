import { Array as Arr, Clock, Effect, Either } from "effect";
import { Principalss, type StoredPrincipals } from "../../api/principals.ts";
import type { KubeError } from "../../kube/errors.ts";
import { Kube } from "../../kube/kube.ts";
import { keyOf } from "../../kube/object.ts";
import { AlreadyReported, CommandError, scopeOf } from "../errors.ts";
import { counted, print, progress, table } from "../output.ts";
import { selectObjects } from "../selection.ts";
import { readinessOf } from "../status/report.ts";
import { exitCodeOf, needsPerson, type Outcome, outcomeOf } from "./outcome.ts";
import { defaultTimeout, SUSPENDED, tooEarlyFor } from "./principals.ts";
import { type Action, isTransient, NOUN, sendRequest } from "./request.ts";

interface Options {
  readonly wait: boolean;
  readonly timeout: number | undefined;
  readonly output: "text" | "json";
}

interface Item extends Outcome {
  readonly before: StoredPrincipals;
  readonly request?: string;
}

/** How long the operator gets to take up requests, once only suspended and stalled objects are left. */
export const STALLED_MS = 15_000;

const send = (before: StoredPrincipals, action: Action): Effect.Effect<Item, never, Kube> => {
  const tooEarly = tooEarlyFor(before);
  if (tooEarly) return Effect.succeed({ before, result: "Failed", message: tooEarly });
  const message = readinessOf(before).suspended ? SUSPENDED : undefined;
  return Effect.match(sendRequest(Principalss, before.metadata, action), {
    onSuccess: (request) => ({ before, request, result: "Requested", message }),
    onFailure: (error) => ({ before, result: "Failed", message: error.message }),
  });
};

const isOpen = ({ result }: Item): boolean => result === "Requested" || result === "Waiting";

/** Polls with one list for all objects, until none is left that can finish by itself, or the time is up. */
const awaitAll = Effect.fnUntraced(function* (
  sent: ReadonlyArray<Item>,
  namespace: string | undefined,
  action: Action,
  timeout: number,
) {
  const kube = yield* Kube;
  const start = yield* Clock.currentTimeMillis;
  let items = sent.map((item): Item => (isOpen(item) ? { ...item, result: "Waiting" } : item));
  let [printed, movingAt] = ["", start];
  const show = (line: string) => (line === printed ? Effect.void : progress((printed = line)));
  for (;;) {
    const listed = yield* Effect.either(kube.list(Principalss, { namespace }));
    const now = yield* Clock.currentTimeMillis;
    if (Either.isLeft(listed)) {
      yield* show(listed.left.message);
      if (!isTransient(listed.left)) return items;
      movingAt = now;
    } else {
      const objects = new Map(listed.right.map((object) => [keyOf(object.metadata), object]));
      const present = ({ before }: Item) => objects.get(keyOf(before.metadata));
      items = items.map((item) =>
        isOpen(item) ? { ...item, ...outcomeOf(item.before, present(item), action, item.request!) } : item,
      );
      const open = items.filter(isOpen);
      if (open.length === 0) return items;
      const moving = open.find((item) => !needsPerson(present(item)!));
      if (moving) movingAt = now;
      const { before, message } = moving ?? open[0]!;
      yield* show(`Waiting for ${open.length} of ${items.length}. ${keyOf(before.metadata)}: ${message}`);
    }
    if (now - start >= timeout || now - movingAt >= STALLED_MS) return items;
    // A longer list costs the API server more, so it is asked for less often.
    yield* Effect.sleep(Math.min(500 + 5 * items.length, 10_000, start + timeout - now));
  }
});

const linesOf = (items: ReadonlyArray<Item>): ReadonlyArray<string> => {
  const counts = Object.entries(Arr.groupBy(items, ({ result }) => result.toLowerCase()));
  const stands = items.some(({ result }) => result === "Waiting")
    ? " The requests that are waiting stand."
    : "";
  return [
    ...table(items.map(({ before, result, message = "" }) => [keyOf(before.metadata), result, message])),
    `${counted(items.length, "object")}: ${counts.map(([result, some]) => `${some.length} ${result}`).join(", ")}.${stands}`,
  ];
};

/** Makes the request of every Principals in the namespace, or in all. An object that fails stops no other. */
export const rotateAll = (
  namespace: string | undefined,
  action: Action,
  { wait, timeout, output }: Options,
): Effect.Effect<void, KubeError | CommandError | AlreadyReported, Kube> =>
  Effect.gen(function* () {
    const all = yield* selectObjects({ namespace, names: [] });
    const objects = all.filter(({ metadata }) => !metadata.deletionTimestamp);
    // A mistyped namespace must not pass for one whose keys were replaced.
    if (objects.length === 0)
      return yield* new CommandError(`There is no Principals in ${scopeOf(namespace)}.`);
    const sent = yield* Effect.forEach(objects, (object) => send(object, action), { concurrency: 8 });
    yield* progress(`Requested a ${NOUN[action]} of ${counted(sent.filter(isOpen).length, "object")}.`);

    const longest = objects.reduce((most, object) => Math.max(most, defaultTimeout(object)), 0);
    const items = wait ? yield* awaitAll(sent, namespace, action, timeout ?? longest) : sent;
    const results = items.map(({ before: { metadata }, ...item }) => ({
      name: metadata.name,
      namespace: metadata.namespace,
      action,
      done: item.result === "Done",
      ...item,
    }));
    yield* print(output, { objects: results }, () => linesOf(items));
    const code = exitCodeOf(items);
    return yield* code === 0 ? Effect.void : new AlreadyReported({ code });
  });
