import { expect, test } from "vitest";
import { WRONG_KEY } from "../../e2e/support/kinit.ts";
import { startWorkbench } from "../support/workbench.ts";

const RETAIN = { deletionPolicy: "Retain" };

test("any sharer's Retain wins, also once its Secret is gone", async () => {
  const { ns, stateOf } = await startWorkbench();
  await Promise.all([ns.publish("keeper", ["shared"], RETAIN), ns.publish("dropper", ["shared", "own"])]);
  await ns.remove("Principals", "keeper");
  await ns.remove("Secret", "keeper");
  await ns.remove("Principals", "dropper");
  expect([stateOf("shared"), stateOf("own")]).toEqual(["enabled", "disabled"]);
});

test("a retained Secret follows a sharer's rotation", async () => {
  const { ns, client, advance } = await startWorkbench();
  const first = await ns.publish("left-behind", ["rotated"], RETAIN);
  await ns.publish("rotator", ["rotated"], { rotation: { propagationDelay: "1s" } });
  await ns.remove("Principals", "left-behind");
  await ns.annotate("rotator", "rotate", "1");
  await advance("2 seconds");
  expect(ns.status("rotator").rotation.lastTime).toBeDefined();
  client.login(ns.get("Secret", "left-behind"), "rotated");
  expect(() => client.login(first, "rotated")).toThrow(WRONG_KEY);
});
