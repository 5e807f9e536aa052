import { expect, test } from "vitest";
import { tryCli } from "./support/cli.ts";
import { createClient } from "./support/client.ts";
import { krbServer, principals } from "./support/manifests.ts";
import { createNamespace } from "./support/namespace.ts";
import { kdcVersions } from "./support/rotation.ts";
import { waitReady, waitReason } from "./support/status.ts";

test("rotate --all changes every object's keys, and one that cannot be served stops no other", async () => {
  const ns = await createNamespace("rotate-all");
  const rotateAll = (...args: string[]) => tryCli(["rotate", "--all", "--wait", "-n", ns.name, ...args]);
  const [server, client] = await Promise.all([ns.apply(krbServer("krb")).then(waitReady), createClient(ns)]);
  const lists = {
    a: ["a", "shared"],
    b: ["b", "shared"],
    fixed: [{ name: "etl", password: { value: "static" } }],
  };
  const spec = { rotation: { propagationDelay: "1s" } };
  await Promise.all(
    Object.entries(lists).map(([name, list]) =>
      ns.apply(principals(name, "krb", list, spec)).then(waitReady),
    ),
  );

  const rotated = await rotateAll();
  expect([rotated.code, rotated.stdout.split("\n").at(-2)]).toEqual([0, "3 objects: 2 done, 1 unchanged."]);
  for (const name of ["a", "b", "shared"]) expect(await kdcVersions(server, name)).toEqual([1, 2]);
  const before = await ns.get("Secret", "a");
  expect(await client.login(before, "a")).toContain("a@EXAMPLE.COM");

  await waitReason(await ns.apply(principals("0-stray", "absent", ["x"])), "ServerNotFound");
  const rekeyed = await rotateAll("--rekey", "--timeout=5s", "-ojson");
  expect([rekeyed.code, JSON.parse(rekeyed.stdout).objects[0]]).toMatchObject([
    4,
    { name: "0-stray", result: "Waiting", done: false, message: expect.stringContaining("ServerNotFound") },
  ]);
  await expect.poll(() => kdcVersions(server, "b"), { timeout: 60_000 }).toEqual([3]);
  await expect(client.login(before, "a")).rejects.toThrow(/Preauthentication failed|no suitable keys/);
});
