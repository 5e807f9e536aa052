import { Console, Effect, Fiber, TestClock, TestContext } from "effect";
import { expect, test } from "vitest";
import { exitCodeOf } from "../../../src/cli/errors.ts";
import { rotateAll } from "../../../src/cli/rotate/all.ts";
import { Kube } from "../../../src/kube/kube.ts";
import { GROUP } from "../../e2e/support/manifests.ts";
import { apiError } from "../runtime/fake-api.ts";

const READY = [{ type: "Ready", status: "True" }];
const STALLED = [{ type: "Ready", status: "False", reason: "ServerNotFound" }, { type: "Stalled" }];

/** Each object, by its name, as it is once it has the request. */
const BEHAVIOURS = {
  rotates: (request) => ({ status: { rotation: { lastHandledRotate: request, lastTime: "2999" } } }),
  static: (request) => ({ status: { rotation: { lastHandledRotate: request } } }),
  slow: (request) => ({ status: { rotation: { lastHandledRotate: request, phase: "Staged" } } }),
  stalled: () => ({ status: { conditions: STALLED } }),
  suspended: () => ({ spec: { suspend: true } }),
  unseen: () => ({ status: { observedGeneration: undefined } }),
  forbidden: () => ({}),
};

/** Runs the command on a clock of its own, and gives the seconds that it took. */
async function rotate(names: string[], wait = true) {
  const annotations = {};
  const objectOf = (name: string) => {
    const { spec, status } = BEHAVIOURS[name](annotations[name]?.[`${GROUP}/rotate`]);
    const metadata = { name, namespace: "a", generation: 1, annotations: annotations[name] };
    const rotation = annotations[name] && status?.rotation;
    return { metadata, spec, status: { observedGeneration: 1, conditions: READY, ...status, rotation } };
  };
  const kube = {
    list: () => Effect.sync(() => names.map(objectOf)),
    patch: (_, { name }, { metadata }) =>
      name === "forbidden"
        ? apiError(403, "Forbidden", "patch")
        : Effect.sync(() => (annotations[name] = metadata.annotations)),
  };
  let objects = [];
  const log = (text: string) => Effect.sync(() => ({ objects } = JSON.parse(text)));
  const [exit, ms] = await Effect.gen(function* () {
    const command = Effect.exit(rotateAll(undefined, "rotate", { wait, timeout: 30_000, output: "json" }));
    const fiber = yield* Effect.fork(Effect.zip(command, TestClock.currentTimeMillis));
    yield* TestClock.adjust("1 hour");
    return yield* Fiber.join(fiber);
  }).pipe(
    Effect.provideService(Kube, kube),
    Console.withConsole({ log, error: () => Effect.void }),
    Effect.provide(TestContext.TestContext),
    Effect.runPromise,
  );
  return [objects.map(({ result }) => result).join(" "), exitCodeOf(exit), Math.round(ms / 1000)];
}

test.each([
  ["rotates static", "Done Unchanged", 0, 0],
  ["static", "Unchanged", 3, 0],
  ["forbidden unseen rotates", "Failed Failed Done", 1, 0],
  ["stalled suspended rotates", "Waiting Waiting Done", 4, 15],
  ["stalled slow", "Waiting Waiting", 4, 30],
  ["", "", 1, 0],
])("waiting for [%s] gives [%s] and exit code %i after %i s", async (names, ...expected) =>
  expect(await rotate(names.split(" ").filter(Boolean))).toEqual(expected),
);

test("without --wait, every request that can be made is made", async () =>
  expect(await rotate(["forbidden", "suspended", "slow"], false)).toEqual([
    "Failed Requested Requested",
    1,
    0,
  ]));
