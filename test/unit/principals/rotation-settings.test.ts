import { describe, expect, test } from "vitest";
import { defaultTimeout } from "../../../src/cli/rotate/principals.ts";
import { startRotations } from "../support/rotations.ts";

// The clock starts at midnight on 1 January 2030.
const window = { schedule: "10 0 * * *", duration: "2m" };
const MINUTE = 60_000;

describe("a window", () => {
  test("holds back a rotation that is due, until it opens", async () => {
    const { ns, inKdc, advance, expectRotation } = await startRotations();
    await ns.publish("app", ["app"], { rotation: { every: "300s", propagationDelay: "0s", window } });
    expectRotation("app", { nextTime: "2030-01-01T00:10:00Z" });
    await advance("599 seconds");
    expect(inKdc("app")).toEqual([1]);
    await advance("2 seconds");
    expectRotation("app", { lastTime: "2030-01-01T00:10:00Z", nextTime: "2030-01-02T00:10:00Z" });
    expect(inKdc("app")).toEqual([1, 2]);
  });

  test("lets a rotation that began in it end after it has closed", async () => {
    const { ns, advance, expectRotation } = await startRotations();
    const rotation = { every: "300s", propagationDelay: "3m", strategy: "KeepType", window };
    await ns.publish("app", ["app"], { rotation });
    await advance("17 minutes");
    expectRotation("app", { phase: "Idle", lastTime: "2030-01-01T00:16:00Z" });
  });

  test("that was missed, because the object was suspended, is not made up for outside the next", async () => {
    const { ns, inKdc, advance, expectRotation } = await startRotations();
    const rotation = { every: "300s", propagationDelay: "0s", window };
    await ns.publish("app", ["app"], { rotation });
    await ns.patch("Principals", "app", { spec: { suspend: true } });
    await advance("13 minutes");
    await ns.patch("Principals", "app", { spec: { suspend: false } });
    expectRotation("app", { phase: "Idle", nextTime: "2030-01-02T00:10:00Z" });
    expect(inKdc("app")).toEqual([1]);
  });

  test("does not hold back a request", async () => {
    const { ns, inKdc } = await startRotations();
    await ns.publish("app", ["app"], { rotation: { every: "30d", propagationDelay: "0s", window } });
    await ns.annotate("app", "rotate", "now");
    expect(inKdc("app")).toEqual([1, 2]);
  });

  test("that cannot be read is reported, and the keytab goes on working", async () => {
    const { ns, client, setRotation } = await startRotations();
    const secret = await ns.publish("app", ["app"]);
    await setRotation("app", { window: { ...window, timeZone: "Europe/Olso" } });
    expect(ns.expectReason("app", "InvalidSpec").error).toMatch(
      /spec.rotation.window.timeZone .*Europe\/Olso/,
    );
    expect(ns.get("Secret", "app")).toEqual(secret);
    client.login(secret, "app");
  });
});

describe("a server's defaults.rotation", () => {
  const rotation = { every: "300s", propagationDelay: "1m", strategy: "KeepType", window };

  test("rotates an object that says nothing, and gives way to each field that an object sets", async () => {
    const { ns, kdc, advance, expectRotation } = await startRotations({ defaults: { rotation } });
    const own = {
      silent: undefined,
      strategy: { strategy: "Alternate", propagationDelay: "1m" },
      window: { window: { ...window, schedule: "6 0 * * *" }, propagationDelay: "45s" },
      every: { every: "30d" },
    };
    for (const [name, rotation] of Object.entries(own)) await ns.publish(name, [name], { rotation });
    await advance("13 minutes");

    const outcome = (name: string) => {
      const { version, type } = kdc.entries.get(name)!.keys[0];
      return [version, type, expectRotation(name, { phase: "Idle" }).lastTime?.slice(11)];
    };
    expect(Object.keys(own).map(outcome)).toEqual([
      [2, 18, "00:12:00Z"],
      [2, 17, "00:11:00Z"],
      [2, 18, "00:07:30Z"],
      [1, 18, undefined],
    ]);
  });

  test("has no say in the window of a principal one of whose sharers names its own", async () => {
    const { ns, expectRotation } = await startRotations({ defaults: { rotation } });
    await ns.publish("app", ["app"], { rotation: { window: { ...window, schedule: "0 2 * * SAT" } } });
    await ns.publish("silent", ["app"]);
    expectRotation("silent", { nextTime: "2030-01-05T02:00:00Z" });
  });

  test("that is added later reaches the objects that are there, and changes no key that is not due", async () => {
    const { ns, server, inKdc, expectRotation } = await startRotations();
    await ns.publish("app", ["app"]);
    await server.setSpec({ defaults: { rotation: { every: "30d" } } });
    expectRotation("app", { nextTime: expect.stringMatching(/^2030-01-(28|29|30|31)/) });
    expect(inKdc("app")).toEqual([1]);
  });

  // The API server writes 5m into a rotation that has no delay, so that value cannot be told from a choice.
  test.for([
    ["10m", undefined, 10],
    ["10m", "5m", 10],
    ["10m", "300s", 5],
    ["1m", undefined, 1],
    ["1m", "5m", 5],
    [undefined, "20m", 20],
    [undefined, undefined, 5],
  ] as const)(
    "with a delay of %s and an object's of %s, a wait takes %i minutes",
    async ([server, own, minutes]) => {
      const { ns } = await startRotations({ defaults: { rotation: { propagationDelay: server } } });
      await ns.publish("app", ["app"], { rotation: own && { propagationDelay: own } });
      await ns.annotate("app", "rotate", "now");
      expect(ns.status("app").rotation.message).toContain(`T00:${String(minutes).padStart(2, "0")}:00Z`);
      expect(defaultTimeout(ns.get("Principals", "app")), "rotate --wait").toBe((2 * minutes + 5) * MINUTE);
    },
  );
});

test("a period in minutes that may mean months is accepted, with one warning that names the effect", async () => {
  const { ns, advance, setRotation, messagesOf } = await startRotations();
  await ns.publish("app", ["app"], { rotation: { every: "1m" } });
  await advance("2 minutes");
  const { warnings } = ns.expectReady("app");
  expect(warnings).toEqual([expect.stringMatching(/every is 1m, and m means minutes.* a minute .* 30d/)]);
  expect(messagesOf("Warning", "app", "LikelyMistake")).toEqual(warnings);
  for (const every of ["60s", "30d", "90m"]) {
    await setRotation("app", { every });
    expect(ns.expectReady("app").warnings).toBeUndefined();
  }
});
