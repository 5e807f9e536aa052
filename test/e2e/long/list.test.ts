import { expect, test } from "vitest";
import { cli, cliPath, tryCli } from "../support/cli.ts";
import { createClient } from "../support/client.ts";
import { eventually } from "../support/eventually.ts";
import { applyExternalKdc, askOfCorp } from "../support/external-server.ts";
import { krbServer, principals } from "../support/manifests.ts";
import { startMitSite } from "../support/mit-site.ts";
import { createNamespace } from "../support/namespace.ts";
import { waitReady } from "../support/status.ts";

test("a realm of 10,000 principals is listed in under 5 s, in each format", async ({ annotate }) => {
  const [ns] = await Promise.all([createNamespace("list-large"), cliPath()]);
  await waitReady(await ns.apply(krbServer("krb")));
  const objects = Array.from({ length: 100 }, (_, app) => {
    const names = Array.from({ length: 100 }, (_, host) => `app-${app}/host-${host}.example.com`);
    return principals(`app-${app}`, "krb", names, { rotation: { every: "30d" } });
  });
  for (const object of await Promise.all(objects.map((object) => ns.apply(object)))) await waitReady(object);

  for (const format of ["text", "json", "csv"]) {
    const start = performance.now();
    const output = await cli(["list", "krb", "-n", ns.name, "-o", format]);
    const ms = Math.round(performance.now() - start);
    await annotate(`${format}: ${ms} ms`);
    expect(new Set(output.match(/app-\d+\/host-\d+/g)).size).toBe(10_000);
    expect(ms, format).toBeLessThan(5000);
  }
  await ns.dispose();
});

test("an ExternalKdc is listed from the cluster's records, and has no log", async () => {
  const site = await startMitSite();
  const ns = site.namespace;
  const [client] = await Promise.all([createClient(ns), applyExternalKdc(ns, site).then(waitReady)]);
  await waitReady(await askOfCorp(ns, "app", ["web", "dropped"]));
  await waitReady(await askOfCorp(ns, "app", ["web"]));
  expect(await client.login(await ns.get("Secret", "app"), "web")).toContain(`web@${site.realm}`);

  await eventually(async () => {
    const { code, stdout, stderr } = await tryCli(["list", `ExternalKdc/${ns.name}/corp`, "-ojson"]);
    expect([code, stderr]).toEqual([0, expect.stringContaining("cannot be listed")]);
    expect(JSON.parse(stdout).principals).toMatchObject([
      { name: "dropped", state: "unknown" },
      { name: "web", namespace: ns.name, object: "app", state: "enabled", version: expect.any(Number) },
    ]);
  });
  expect(await tryCli(["logins", "corp", "-n", ns.name])).toEqual({
    code: 1,
    stdout: "",
    stderr: expect.stringContaining("has no log in this cluster"),
  });
});
