import { spawn } from "node:child_process";
import { once } from "node:events";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { cliPath } from "../support/cli.ts";
import { eventually } from "../support/eventually.ts";
import { krbServer, principals } from "../support/manifests.ts";
import { createNamespace } from "../support/namespace.ts";
import { waitReady } from "../support/status.ts";
import { createTenant, type Tenant } from "../support/tenant.ts";

let tenant: Tenant;

beforeAll(async () => {
  tenant = await createTenant();
  const home = await createNamespace("tenant-home");
  await home.apply(krbServer("krb", { grants: [{ namespaces: [tenant.ns.name], principals: ["*"] }] }));
  const server = { name: "krb", namespace: home.name };
  const many = Array.from({ length: 200 }, (_, at) => `job-${at}`);
  await waitReady(await tenant.ns.apply(principals("many", server, many)));
  await waitReady(await tenant.ns.apply(principals("one", server, ["web"])));
});

afterAll(() => tenant?.dispose());

/** Starts a check, and gives it once it is trying logins. */
async function startCheck() {
  const child = spawn(process.execPath, [await cliPath(), "check", "many", ...tenant.flags]);
  onTestFinished(() => void child.kill("SIGKILL"));
  let stderr = "";
  child.stderr.on("data", (text) => (stderr += text));
  await eventually(() => expect(stderr).toContain("Trying 200 logins"));
  return child;
}

test("the pod has no token and no Secret, and Ctrl-C removes it", async () => {
  const child = await startCheck();
  const [{ spec }] = await tenant.ns.list("Pod");
  expect(spec.volumes).toEqual([{ name: "tmp", emptyDir: { medium: "Memory" } }]);
  child.kill("SIGINT");
  expect((await once(child, "close"))[0]).toBe(130);
  expect(await tenant.ns.list("Pod")).toEqual([]);
});

test("the pod of a command that was killed ends by itself, and the next check removes it", async () => {
  (await startCheck()).kill("SIGKILL");
  await eventually(async () =>
    expect(await tenant.ns.list("Pod")).toMatchObject([{ status: { phase: "Succeeded" } }]),
  );
  expect(await tenant.check("one")).toMatchObject({ code: 0, passed: 1 });
  expect(await tenant.ns.list("Pod")).toEqual([]);
});

test("the pod takes the resources of a LimitRange that refuses its own", async () => {
  const limits = [{ type: "Container", min: { memory: "100Mi" }, max: { cpu: "500m", memory: "200Mi" } }];
  await tenant.ns.apply({ kind: "LimitRange", metadata: { name: "range" }, spec: { limits } });
  expect(await tenant.check("one")).toMatchObject({ code: 0, passed: 1 });
});

test("a quota that has no room is named", async () => {
  await tenant.ns.apply({ kind: "ResourceQuota", metadata: { name: "full" }, spec: { hard: { pods: "0" } } });
  await eventually(async () =>
    expect(await tenant.check("one")).toMatchObject({
      code: 3,
      problems: [{ reason: "NotChecked", message: expect.stringContaining("exceeded quota: full") }],
    }),
  );
});
