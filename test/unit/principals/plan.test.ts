import { Either } from "effect";
import { expect, test } from "vitest";
import { decodePrincipalsSpec } from "../../../src/api/principals.ts";
import { indexKeys, lookupKeys } from "../../../src/controllers/principals/spec/hosts.ts";
import { planOf } from "../../../src/controllers/principals/spec/plan.ts";

const plan = (list: object[], existing: string[] = []) =>
  planOf(Either.getOrThrow(decodePrincipalsSpec({ list })), {
    object: "app",
    namespace: "shop",
    realm: "EXAMPLE.COM",
    clusterDomain: "cluster.local",
    reserves: () => false,
    statefulSet: (name) =>
      name === "huge" ? { replicas: 1e9, firstOrdinal: 0, serviceName: "s" } : undefined,
    existing: (key) => existing.filter((name) => lookupKeys(name).includes(key)),
  });

test("every principal of an entry leads back to it, and a neighbour's does not", () => {
  const hosts = {
    services: [{ name: "web-1", shortNames: true }],
    statefulSets: [{ name: "db-2", minReplicas: 11, serviceName: "s" }],
    names: ["a.example.com"],
  };
  const finds = (name: string) => lookupKeys(name).some((key) => indexKeys("a/b", hosts).includes(key));
  const names = [...plan([{ name: "a/b", hosts }]).entries.keys()];
  expect(names.filter(finds)).toHaveLength(16);
  expect(["a/b/web-2.shop", "a/b/db-3-0.s", "a/c/web-1", "a/b/b.example.com"].filter(finds)).toEqual([]);
});

test("an entry with too many hosts keeps what it had, and its neighbour is served", () => {
  const had = "kafka/huge-0.s.shop.svc.cluster.local";
  const { entries, problems } = plan(
    [{ name: "kafka", hosts: { statefulSets: [{ name: "huge" }] } }, { name: "etl" }],
    [had],
  );
  expect([...entries.keys()]).toEqual([had, "etl"]);
  expect(problems).toEqual([
    { name: "kafka", reason: "InvalidSpec", message: expect.stringContaining("past 5000") },
  ]);
});

test("names that are refused count towards the limit too", () => {
  const statefulSets = Array.from({ length: 5 }, (_, n) => ({
    name: `s${n}`,
    minReplicas: 1000,
    serviceName: "s",
  }));
  const list = Array.from({ length: 100 }, () => ({ name: "n".repeat(250), hosts: { statefulSets } }));
  expect(plan(list).problems).toHaveLength(5000 + 99);
});
