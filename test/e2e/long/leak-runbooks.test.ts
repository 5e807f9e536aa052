import { randomBytes } from "node:crypto";
import { expect, test } from "vitest";
import { leakFrom } from "../realm-keys/leak.ts";
import { createFullRealm } from "../realm-keys/realm.ts";
import { Client, clientPodSpec } from "../support/client.ts";
import { eventually } from "../support/eventually.ts";
import { exec } from "../support/exec.ts";
import { GROUP, secret } from "../support/manifests.ts";
import { createNamespace } from "../support/namespace.ts";
import { kdcVersions } from "../support/rotation.ts";
import { openRunbook } from "../support/runbook.ts";
import { waitPodReady } from "../support/status.ts";
import { createWorkbench } from "../support/workbench.ts";

test("the runbook for a leaked keytab ends every key in it", async () => {
  const bench = await createWorkbench("leaked-keytab");
  const { ns, server, client } = bench;
  const entries = (value: string) =>
    ["HTTP/shop", { name: "db", password: { type: "static", value } }].map((entry) => ({
      ...(typeof entry === "string" ? { name: entry } : entry),
      secret: { name: "keys" },
    }));
  await bench.publish("shop", entries("the first"));
  const leaked = await ns.get("Secret", "keys");
  const labels = { app: "shop" };
  const template = { metadata: { labels }, spec: clientPodSpec({ mounts: { "/krb": "keys" } }) };
  await ns.apply({
    kind: "Deployment",
    metadata: { name: "shop" },
    spec: { selector: { matchLabels: labels }, template },
  });
  for (const name of ["HTTP/shop", "db"]) await client.login(leaked, name);

  const runbook = await openRunbook("docs/runbooks/leaked-keytab.md", {
    variables: { NAMESPACE: ns.name, SECRET: "keys" },
  });
  expect(await runbook.through("1. Find its Principals")).toMatch(/db +version 1/);
  await bench.publish("shop", entries("the second"));
  await runbook.toEnd();

  for (const name of ["HTTP/shop", "db"]) {
    await expect(client.login(leaked, name)).rejects.toThrow("Preauthentication failed");
    expect(await kdcVersions(server, name)).toEqual([2]);
  }
  const [pod] = (await ns.list("Pod", "app=shop")).filter(({ metadata }) => !metadata.deletionTimestamp);
  await new Client(ns.name, pod.metadata.name).run(
    "KRB5_CONFIG=/krb/krb5.conf kinit -k -t /krb/krb5.keytab HTTP/shop",
  );
});

test.for(["the operator's", "the user's"])(
  "the runbook for a leaked realm Secret of %s leaves only what it lists",
  async (whose) => {
    const ns = await createNamespace("leaked-realm");
    await ns.apply(secret("own", { seed: randomBytes(32) }));
    const realm = await createFullRealm(
      ns,
      whose === "the user's" ? { realmSecretRef: { name: "own" } } : {},
    );
    const leak = await leakFrom(realm);
    const metadata = {
      name: "worker",
      labels: { [`${GROUP}/inject`]: "app" },
      annotations: { [`${GROUP}/login`]: "app" },
    };
    await waitPodReady(await ns.apply({ kind: "Pod", metadata, spec: clientPodSpec({}) }));
    const useTicket = () =>
      exec({ namespace: ns.name, pod: "worker", container: "client" }, ["kvno", "--no-store", "HTTP/web"]);
    await useTicket();

    const variables = { NAMESPACE: ns.name, SERVER: "krb" };
    const printed = await (await openRunbook("docs/runbooks/leaked-realm-secret.md", { variables })).toEnd();

    expect(printed.match(/^(StaticPassword|Person|HandMade) \S+/gm)).toEqual([
      "Person alice",
      "Person bob",
      "HandMade manual",
      "StaticPassword static",
    ]);
    expect(await leak.uses()).toEqual({
      logins: ["alice", "manual", "static"],
      ticket: false,
      adminTicket: false,
    });
    await realm.expectLogins();
    // The sidecar's ticket has died with the others.
    await eventually(useTicket);
  },
);
