import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { inParallel, median, range } from "../../bench/measure.ts";
import { type Reading, takeReading } from "../soak/readings.ts";
import { eventually } from "../support/eventually.ts";
import { principals } from "../support/manifests.ts";
import { leaderPod } from "../support/operator.ts";
import { reinstallOperator } from "../support/release.ts";
import { kdcVersions } from "../support/rotation.ts";
import { waitReady } from "../support/status.ts";
import { createWorkbench } from "../support/workbench.ts";

const MINUTES = Number(process.env["KRB_TEST_SOAK_MINUTES"] ?? 30);
const KDCS = ["krb-0", "krb-replica-0"];
const [ROTATING, SHORT_LIVED] = [200, 20];
/** New objects in each round. Each waits for the replica, so one at a time would be little churn. */
const AT_ONCE = 5;
/** How much higher the last fifth's median may be than the second fifth's. The first fifth is for warming up. */
const TOLERANCE = { share: 0.1, count: 5 };

/** Starts the work at most once in each period, until the deadline. Gives how often it ran. */
async function repeat(deadline: number, periodMs: number, work: (round: number) => Promise<unknown>) {
  let round = 0;
  while (Date.now() < deadline) await Promise.all([work(round++), sleep(periodMs)]);
  return round;
}

const medianOf = (readings: Reading[], fifth: number, name: string) =>
  median(
    readings
      .slice((readings.length * (fifth - 1)) / 5, (readings.length * fifth) / 5)
      .map((reading) => reading[name]),
  );

test(
  `after ${MINUTES} minutes of churn and rotation, memory, descriptors, files and key versions are flat`,
  { timeout: (MINUTES + 10) * 60_000 },
  async () => {
    await reinstallOperator({ replicas: 1, logLevel: "info" });
    const bench = await createWorkbench("soak", {
      replicas: KDCS.length,
      purgeAfter: "20s",
      tickets: { maxLifetime: "20s" },
      defaults: { rotation: { propagationDelay: "2s" } },
    });
    const { ns, client, server } = bench;
    // The periods differ, so that the same share of the keys is in each step of a rotation at all times.
    const rotationOf = (n: number) => ({
      every: `${40 + (n % 41)}s`,
      propagationDelay: "2s",
      strategy: n % 2 === 0 ? "Alternate" : "KeepType",
    });
    await inParallel(range(ROTATING), 16, (n) =>
      bench.publish(`rotating-${n}`, [`rotating-${n}`], { rotation: rotationOf(n) }),
    );
    const restarts = async () =>
      [await leaderPod(), ...(await Promise.all(KDCS.map((pod) => ns.get("Pod", pod))))].map(
        ({ metadata, status }) => [metadata.uid, status.containerStatuses.map((one) => one.restartCount)],
      );
    const before = await restarts();

    const churn = async (n: number) => {
      const name = `brief-${n}`;
      await bench.publish(name, [
        `${name}-first`,
        { name: `${name}-static`, password: { value: `of ${name}` } },
      ]);
      await waitReady(await ns.apply(principals(name, "krb", [name])));
      await client.login(await ns.get("Secret", name), name);
      if (n >= SHORT_LIVED) await ns.removeAndWait("Principals", `brief-${n - SHORT_LIVED}`);
    };
    // With so short a delay, a Secret can be outdated by the time that it is used, so it is read again.
    const logIn = (round: number) =>
      eventually(async () => {
        const name = `rotating-${round % ROTATING}`;
        await client.login(await ns.get("Secret", name), name);
      }, 10_000);
    const readings: Reading[] = [];
    const deadline = Date.now() + MINUTES * 60_000;
    const [rounds, logins] = await Promise.all([
      repeat(deadline, 1000, (round) => Promise.all(range(AT_ONCE).map((n) => churn(round * AT_ONCE + n)))),
      repeat(deadline, 1000, logIn),
      repeat(deadline, 10_000, async () => readings.push(await takeReading(ns, KDCS))),
    ]);

    const [version] = await kdcVersions(server, "rotating-0");
    const rows = Object.keys(readings[0]).map((name) => ({
      name,
      early: medianOf(readings, 2, name),
      late: medianOf(readings, 5, name),
    }));
    console.log(
      `${rounds * AT_ONCE} objects came and went, ${logins} logins, rotating-0 at version ${version}`,
    );
    console.table(rows);
    expect(rounds).toBeGreaterThan(5 * MINUTES);
    expect(version).toBeGreaterThan(MINUTES / 2);
    expect(await restarts()).toEqual(before);
    const isFlat = ({ early, late }) => early > 0 && late <= early * (1 + TOLERANCE.share) + TOLERANCE.count;
    expect(rows.filter((row) => !isFlat(row))).toEqual([]);
  },
);
