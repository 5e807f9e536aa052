import { describe, expect, test } from "vitest";
import { podsToReplace } from "../../../src/backends/managed/pods.ts";
import { controls } from "../../../src/servers/pods/pod.ts";
import { chooseSource } from "../../../src/backends/managed/replicas/fill-source.ts";
import { whyNotReady } from "../../../src/servers/pods/diagnosis.ts";
import { rolloutProblem } from "../../../src/controllers/server/rollout/rollout.ts";
import { kdcWith } from "./fixtures.ts";

describe("replacing pods", () => {
  const old = { revision: "old" };
  const replaced = (primary: object, first: object, second: object) => {
    const kdcs = [kdcWith("primary", primary), kdcWith("r0", first), kdcWith("r1", second)];
    return podsToReplace(
      kdcs,
      "ours",
      kdcs.map(({ set }) => set!),
    ).map(({ metadata }) => metadata.name);
  };

  test("replaces no pod for an edit of its StatefulSet that is still to be undone", () => {
    const primary = kdcWith("primary", old);
    const checked = { metadata: { ...primary.set!.metadata, generation: 0 } };
    expect(podsToReplace([primary], "ours", [checked])).toEqual([]);
  });

  test("goes one at a time, and the primary last", () => {
    expect([
      replaced(old, old, old),
      replaced(old, old, {}),
      replaced(old, {}, {}),
      replaced({}, {}, {}),
    ]).toEqual([["r1"], ["r0"], ["primary"], []]);
  });

  test("stops while any KDC is unready or missing", () => {
    expect(replaced(old, old, { ready: false })).toEqual([]);
    expect(replaced(old, old, { pod: undefined })).toEqual([]);
  });

  test("does not wait for an outdated pod that serves no one, or serves another realm", () => {
    expect(replaced({ ...old, ready: false }, old, { ready: false })).toEqual(["primary"]);
    const other = { ...old, realmId: "other" };
    expect(replaced(other, other, {})).toEqual(["primary", "r0"]);
  });

  test("waits until each StatefulSet's status is about its spec", () => {
    const set = { metadata: { generation: 3 }, status: { observedGeneration: 2, updateRevision: "new" } };
    expect(replaced(old, { set }, { set })).toEqual([]);
  });

  test("a server is rolled out only with exactly its pods, ready and current", () => {
    const reason = (options: object, existing = 1) =>
      rolloutProblem([kdcWith("primary", options)], existing)?.reason;
    const unready = (options: object) => whyNotReady(kdcWith("primary", { ready: false, ...options })).reason;
    const pvc = { metadata: {}, status: { phase: "Pending" } };
    expect([reason({}), reason(old), reason({}, 2), unready({}), unready({ pvc })]).toEqual([
      undefined,
      "RollingOut",
      "RollingOut",
      "PodNotReady",
      "StoragePending",
    ]);
  });

  test("a pod is a server's only if its StatefulSet controls it", () => {
    const set: any = { metadata: { uid: "set" } };
    const pod = (...ownerReferences: object[]): any => ({ metadata: { ownerReferences } });
    expect(controls(set, pod({ uid: "set", controller: true }))).toBe(true);
    expect(
      [pod(), pod({ uid: "set" }), pod({ uid: "x", controller: true })].some((one) => controls(set, one)),
    ).toBe(false);
  });
});

describe("the source of an empty primary", () => {
  const seeded = (name: string, epoch: number, serial = 1, realmId = "ours"): any => ({
    _tag: "Filled",
    kdc: kdcWith(name),
    realmId,
    freshness: { epoch, serial },
  });
  const empty: any = { _tag: "Empty", kdc: kdcWith("empty") };
  const silent = (options = {}): any => ({ _tag: "Unknown", kdc: kdcWith("silent", options) });
  /** Before and after the grace. */
  const sources = (...answers: any[]) =>
    [false, true].map((graceOver) => {
      const source = chooseSource(answers, "ours", graceOver);
      return source._tag === "Replica" ? source.kdc.name : source._tag;
    });

  test("is the replica with the highest epoch, and then the highest serial", () => {
    expect(sources(seeded("a", 10, 900), seeded("b", 10, 2))).toEqual(["a", "a"]);
    expect(sources(seeded("a", 10, 900), seeded("b", 20, 2), empty)).toEqual(["b", "b"]);
  });

  test("is the records alone when there is no replica, or all are empty", () => {
    expect([...sources(), ...sources(empty, empty)]).toEqual(Array(4).fill("SecretsOnly"));
  });

  test("passes over a silent replica after the grace, if another has the database", () => {
    expect(sources(seeded("a", 10), silent())).toEqual(["Undecided", "a"]);
  });

  test("waits for ever for a silent replica that may hold the only copy", () => {
    expect(sources(empty, silent())).toEqual(["Undecided", "Undecided"]);
    expect(sources(silent({ pod: undefined }))).toEqual(["Undecided", "Undecided"]);
  });

  test("does not wait for ever for a replica that never had a volume", () => {
    expect(sources(silent({ pvc: { status: { phase: "Pending" } } }))).toEqual(["Undecided", "SecretsOnly"]);
  });

  test("is never chosen so as to wipe the only copy of another realm", () => {
    expect(sources(seeded("a", 10, 1, "other"), empty)).toEqual(["OtherRealm", "OtherRealm"]);
    expect(sources(seeded("a", 99, 1, "other"), seeded("b", 10))).toEqual(["b", "b"]);
  });
});
