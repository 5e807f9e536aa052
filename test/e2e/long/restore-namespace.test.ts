import { expect, test } from "vitest";
import { api } from "../support/api.ts";
import { backUp, restore } from "../support/backup.ts";
import { createClient } from "../support/client.ts";
import { krbServer, secretText } from "../support/manifests.ts";
import { createNamespace } from "../support/namespace.ts";
import { waitReady } from "../support/status.ts";
import { createWorkbench } from "../support/workbench.ts";

test("brings a deleted namespace's realm back on a new server, which has replicas and another realm Secret", async () => {
  const realm = await createWorkbench("restore");
  const { ns } = realm;
  const client = await createClient(await createNamespace("restore-client"));
  const [app, gone] = [await realm.publish("app", ["app"]), await realm.publish("gone", ["gone"])];
  await realm.kadmin("addprinc -pw wonderland alice");
  const file = await backUp(ns);

  const { seed } = (await ns.get("Secret", "krb-realm")).data;
  await api.removeAndWait("Namespace", ns.name);
  await api.apply({ kind: "Namespace", metadata: { name: ns.name } });
  await waitReady(await ns.apply(krbServer("krb", { replicas: 2 })));
  expect((await ns.get("Secret", "krb-realm")).data.seed).not.toBe(seed);

  await restore(ns, file, []);
  expect((await ns.get("Secret", "krb-realm")).data.seed).toBe(seed);

  // Each KDC by its own name, so that the replica must have the realm too.
  const { data } = await ns.get("ConfigMap", "krb-krb5");
  const password = secretText(await ns.get("Secret", "krb-admin"), "krb5_pass");
  for (const pod of ["krb-0", "krb-replica-0"]) {
    const address = `${(await ns.get("Pod", pod)).status.podIP}:8088`;
    const config = Buffer.from(
      data["krb5.conf"].replace(/^(\s*(?:\w+_)?kdc = ).*\.svc\..*$/gm, `$1${address}`),
    );
    expect(config.toString()).toContain(`kdc = ${address}`);
    const atThisKdc = (secret) => ({
      ...secret,
      data: { ...secret.data, "krb5.conf": config.toString("base64") },
    });
    await client.login(atThisKdc(app), "app");
    await client.login(atThisKdc(gone), "gone");
    await client.loginByPassword(atThisKdc(app), "alice", "wonderland");
    await client.loginByPassword(atThisKdc(app), "admin/admin", password);
  }
});
