import { expect, test } from "vitest";
import { cli, cliPath, tryCli } from "../support/cli.ts";
import { createClient } from "../support/client.ts";
import { eventually } from "../support/eventually.ts";
import { applyExternalKdc, askOfCorp } from "../support/external-server.ts";
import { krbServer, principals } from "../support/manifests.ts";
import { startMitSite } from "../support/mit-site.ts";
import { createNamespace } from "../support/namespace.ts";
import { stopInstalledOperator } from "../support/operator.ts";
import { createRealm, inKdc } from "../support/realm.ts";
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

test("with the operator down and the primary gone, both commands read the replica and say so", async () => {
  const ns = await createNamespace("list-down");
  await createRealm(ns, "krb", { replicas: 2 }, ["web"]);
  await eventually(() => inKdc(ns, "krb-replica-0", "kadmin.local getprinc web"));
  await stopInstalledOperator();
  await ns.remove("StatefulSet", "krb");
  await inKdc(ns, "krb-replica-0", "! kinit -c MEMORY:test web <<<wrong");
  await eventually(async () =>
    expect(await tryCli(["logins", `${ns.name}/krb`])).toEqual({
      code: 0,
      stdout: expect.stringMatching(/at 1 of 2 KDCs[^]*^web .* wrong key$/m),
      stderr: expect.stringContaining("The log of krb-0 is left out. Its pod does not exist."),
    }),
  );
  expect(await tryCli(["list", `${ns.name}/krb`])).toEqual({
    code: 0,
    stdout: expect.stringMatching(/^web .*\/krb-keytab +enabled +1 /m),
    stderr: expect.stringContaining("this is from krb-replica-0"),
  });
});
