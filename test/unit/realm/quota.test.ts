import { describe, expect, test } from "vitest";
import { capacity } from "../../../src/backends/managed/backend.ts";
import { MAX_POD_HOSTS, PodHostQuota } from "../../../src/controllers/principals/spec/pod-hosts.ts";
import { blankPrincipal } from "../../../src/kerberos/principal.ts";
import { maxPrincipalsFor } from "../../../src/realm/grants.ts";
import { OwnerIndex } from "../../../src/realm/owner-index.ts";
import { growthFailure, realmSizeFailure } from "../../../src/realm/quota.ts";
import { server } from "../server/fixtures.ts";

describe("limits", () => {
  test("the highest grant that gives the name applies, and none in the server's own namespace", () => {
    const grant = (pattern: string, maxPrincipals?: number) => ({
      namespaces: ["a"],
      principals: [pattern],
      maxPrincipals,
    });
    const realm = server({ grants: [grant("kafka/*", 5), grant("*/b", 7), grant("etl")] });
    const limits = ["kafka/a", "kafka/b", "etl"].map((name) => maxPrincipalsFor(realm, "a", undefined, name));
    expect([...limits, maxPrincipalsFor(realm, "auth", undefined, "x")]).toEqual([5, 7, 20_000, Infinity]);
  });

  test("a namespace's objects share a number of pod names, which one gives back when it shrinks", () => {
    const quota = new PodHostQuota();
    const asks = [
      ["a/x", MAX_POD_HOSTS],
      ["a/y", 1],
      ["b/y", 1],
      ["a/x", MAX_POD_HOSTS],
      ["a/x", 0],
      ["a/y", 1],
    ] as const;
    expect(asks.map(([key, count]) => quota.reserve(key, count))).toEqual([
      true,
      false,
      true,
      true,
      true,
      true,
    ]);
  });

  const indexOf = (count: number, attributes = {}) => {
    const index = new OwnerIndex(capacity);
    index.rebuild(Array(count).fill({ ...blankPrincipal("p"), attributes }), () => true, 0);
    return index;
  };

  test("a realm takes no new name past 100,000 principals, or sooner if they are large", () => {
    const index = indexOf(99_999);
    expect(realmSizeFailure(index)).toBeUndefined();
    index.reserve(undefined, blankPrincipal("last"));
    expect(realmSizeFailure(index)?.reason).toBe("RealmFull");
    expect(realmSizeFailure(indexOf(10_000, { note: "x".repeat(8000) }))?.message).toContain("128 MiB");
  });

  test("near the end of what can be read, entries may be disabled but not grow", () => {
    const before = blankPrincipal("p");
    const grown = (enabled: boolean): any => ({
      _tag: "Update",
      before,
      after: { ...before, enabled, attributes: { a: "b" } },
    });
    const index = indexOf(13_000, { note: "x".repeat(8000) });
    expect([growthFailure(index, grown(true))?.reason, growthFailure(index, grown(false))]).toEqual([
      "RealmFull",
      undefined,
    ]);
    const whileDisabled = { ...grown(false), before: { ...before, enabled: false } };
    expect(growthFailure(index, whileDisabled)?.reason).toBe("RealmFull");
    expect(growthFailure(indexOf(1), grown(true))).toBeUndefined();
  });
});
