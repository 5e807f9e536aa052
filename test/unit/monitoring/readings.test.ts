import { it } from "@effect/vitest";
import { Effect, Either, TestClock } from "effect";
import { expect, test } from "vitest";
import { nextLag, UNKNOWN_LAG } from "../../../src/controllers/server/metrics/lag.ts";
import { keepReadings, type RunningKdc } from "../../../src/controllers/server/metrics/readings.ts";
import { parseSample } from "../../../src/controllers/server/metrics/sample.ts";

const sample = (updated: number | undefined, taken = 0) => ({
  requests: [],
  updatedAt: updated && updated * 1e6,
  takenAt: taken * 1e6,
});
const parse = (line: string) => Effect.runSync(Effect.either(parseSample(line)));

test("a sample has the fixed results and no others, and the time of the newest update", () => {
  const header = ` ${0x6662323} 1 2 3 4 50 6 1 2`;
  const { requests, ...times } = Either.getOrThrow(parse(`AS/success=3 AS/alice=1 |${header}|70`));
  expect(requests.filter(({ count }) => count > 0)).toEqual([{ type: "AS", result: "success", count: 3 }]);
  expect(times).toEqual({ updatedAt: 50_000_006, takenAt: 70 });
  expect(Either.getOrThrow(parse("none|0 0|70"))).toEqual({
    requests: [],
    updatedAt: undefined,
    takenAt: 70,
  });
});

test.each(["", "AS/success=-1 ||1", "AS/success=NaN ||1", "||"])("the answer %j is refused", (line) => {
  expect(Either.isLeft(parse(line))).toBe(true);
});

test("lag is the age of the oldest update that the replica lacks, however many follow", () => {
  let lag = UNKNOWN_LAG;
  const see = (primary: number, now: number, replica: number | undefined) =>
    (lag = nextLag(lag, sample(primary, now), sample(replica))).seconds;
  expect(see(10, 1000, 10)).toBe(0);
  expect(see(1001, 1005, 10)).toBe(4);
  expect(see(1009, 1010, 10)).toBe(9);
  expect(see(1009, 1015, undefined)).toBeUndefined();
  expect(see(1014, 1020, 10)).toBe(19);
  expect(see(1014, 1025, 1001)).toBe(16);
  expect(see(1014, 1030, 1031)).toBe(0);
  expect(nextLag(lag, undefined, sample(1031)).seconds).toBeUndefined();
});

const kdc = (pod: string, role: RunningKdc["role"]): RunningKdc => ({
  id: pod,
  role,
  server: { namespace: "auth", name: "krb" },
  target: { namespace: "auth", pod, container: "kdc" },
});

it.scoped(
  "each KDC has one exec, one that hangs or fails delays no other, and one that goes has no reading",
  () =>
    Effect.gen(function* () {
      let running = ["hangs", "fails", "works"]
        .map((pod) => kdc(pod, "replica"))
        .concat(kdc("primary", "primary"));
      const opened: string[] = [];
      const closed: string[] = [];
      const open = ({ pod }: RunningKdc["target"]) =>
        Effect.gen(function* () {
          opened.push(pod);
          if (pod === "fails") return yield* Effect.fail({ message: "refused" });
          yield* Effect.addFinalizer(() => Effect.sync(() => closed.push(pod)));
          return pod === "hangs" ? Effect.never : Effect.succeed(sample(pod === "primary" ? 20 : 10, 27));
        });
      const readings = yield* keepReadings(open, () => running);
      const lags = () => Object.fromEntries(readings().map(({ kdc, lag }) => [kdc.id, lag.seconds]));

      yield* TestClock.adjust("200 seconds");
      expect(lags()).toStrictEqual({ primary: undefined, works: 7 });
      // The pauses are 10, 20, 40, 60 and 60 s.
      expect(opened.toSorted()).toEqual([...Array(6).fill("fails"), "hangs", "primary", "works"]);

      running = [kdc("works", "replica")];
      yield* TestClock.adjust("15 seconds");
      expect(lags()).toStrictEqual({ works: undefined });
      expect(closed.toSorted()).toEqual(["hangs", "primary"]);
    }),
);
