import { expect, test } from "vitest";
import { GROUP, secret } from "../../e2e/support/manifests.ts";
import { RESYNC } from "../support/operator.ts";
import { startWorkbench } from "../support/workbench.ts";

const RECORD = `${GROUP}/record`;

async function startTenants(grants: object[] = [{ namespaces: ["alpha", "beta"], principals: ["*"] }]) {
  const realm = await startWorkbench({ grants });
  return { ...realm, alpha: realm.tenant("alpha"), beta: realm.tenant("beta") };
}

test("another namespace's principal can be neither read, changed nor removed, even once revoked", async () => {
  const { alpha, beta, client } = await startTenants();
  const stored = await alpha.publish("owned", ["owned"]);
  await beta.ask("owned", [{ name: "owned", password: { value: "x" } }]);
  beta.expectReason("owned", "PrincipalTaken");
  await beta.annotate("owned", "rekey", "1");
  expect(beta.status("owned").rotation.lastHandledRekey).toBe("1");
  expect(beta.find("Secret", "owned")).toBeUndefined();
  await beta.remove("Principals", "owned");
  client.login(stored, "owned");

  await alpha.remove("Principals", "owned");
  await beta.ask("owned", ["owned"]);
  beta.expectReason("owned", "PrincipalTaken");
  expect((await alpha.publish("owned", ["owned"])).data).toEqual(stored.data);
});

test("a copied or forged record, status or adoption gives no key of another namespace", async () => {
  const { alpha, beta, client } = await startTenants();
  const stored = await alpha.publish("prize", ["prize"]);
  const copied = stored.metadata.annotations[RECORD];
  const forged = copied
    .replaceAll(alpha.name, beta.name)
    .replace('"secret":"prize"', '"secret":"forged"')
    .replace('"version":1', '"version":9');
  const plant = (name: string, annotations: object) =>
    beta.apply({
      ...secret(name, {}, { labels: stored.metadata.labels, annotations }),
      data: { "krb5.keytab": "BQI=" },
    });
  await plant("copied", { [RECORD]: copied });
  await plant("forged", { [RECORD]: forged });
  await plant("adopted", { [`${GROUP}/adopt`]: "true" });

  const names = ["copied", "forged", "adopted"];
  const list = names.map((name) => ({ name: "prize", secret: { name } }));
  await beta.ask("prize", list);
  await beta.patch("Principals", "prize", { status: alpha.status("prize") });
  await beta.ask("prize", list, { deletionPolicy: "Retain" });
  expect(beta.status("prize").problems.map(({ reason }) => reason)).toEqual([
    "SecretNameTaken",
    "PrincipalTaken",
    "PrincipalTaken",
  ]);
  await beta.patch("Principals", "prize", { spec: { suspend: true } });
  expect(beta.status("prize").observedGeneration).toBe(3);
  for (const name of names) expect(beta.get("Secret", name).data).toEqual({ "krb5.keytab": "BQI=" });
  client.login(stored, "prize");
});

test("a Secret of someone else's is left alone and reported, until it is handed over", async () => {
  const { alpha, client, stateOf, advance } = await startTenants();
  await alpha.apply(secret("theirs", { note: "mine" }));
  const foreign = alpha.get("Secret", "theirs");
  await alpha.ask("theirs", ["theirs"]);
  alpha.expectReason("theirs", "SecretNameTaken");
  expect(alpha.get("Secret", "theirs")).toEqual(foreign);
  expect(stateOf("theirs")).toBe("absent");

  await alpha.patch("Secret", "theirs", { metadata: { annotations: { [`${GROUP}/adopt`]: "true" } } });
  await advance(RESYNC);
  alpha.expectReady("theirs");
  const stored = alpha.get("Secret", "theirs");
  expect(stored.data.note).toBe(foreign.data.note);
  client.login(stored, "theirs");

  await alpha.ask("rival", [{ name: "rival", secret: { name: "theirs" } }]);
  expect(alpha.expectReason("rival", "SecretNameTaken").error).toContain("belongs to Principals theirs");
  await alpha.remove("Principals", "rival");
  expect(alpha.get("Secret", "theirs")).toEqual(stored);
});

test(
  "a few lines that stand for more pods than a namespace may have are refused, not expanded",
  { timeout: 120_000 },
  async () => {
    const { alpha, advance } = await startTenants([{ namespaces: ["alpha"], principals: ["svc-*"] }]);
    const hosts = { statefulSets: [{ name: "web", minReplicas: 1000, serviceName: "web" }] };
    const list = ["a", "b", "c", "d", "e"].map((name) => ({ name, hosts }));
    for (let number = 0; number < 10; number++) {
      await alpha.ask(`pods-${number}`, list);
      alpha.expectReason(`pods-${number}`, "NotGranted");
    }
    await alpha.ask("pods-10", list);
    expect(alpha.expectReason("pods-10", "QuotaExceeded").totalPrincipalCount).toBe(5);
    await alpha.remove("Principals", "pods-0");
    await advance(RESYNC);
    alpha.expectReason("pods-10", "NotGranted");
  },
);

test("maxPrincipals refuses a tenant's new names, revoked ones counted, and no other tenant's", async () => {
  const { alpha, beta, client } = await startTenants([
    { namespaces: ["alpha"], principals: ["limited-*"], maxPrincipals: 3 },
    { namespaces: ["beta"], principals: ["svc-*"] },
  ]);
  const names = [1, 2, 3, 4, 5].map((number) => `limited-${number}`);
  await alpha.ask("many", names);
  const { problems, error } = alpha.expectReason("many", "QuotaExceeded");
  expect(problems.map(({ name }) => name)).toEqual(names.slice(3));
  expect(error).toContain("maxPrincipals");
  client.login(alpha.get("Secret", "many"), "limited-3");
  await beta.publish("unlimited", ["svc-unlimited"]);

  await alpha.ask("many", names.slice(1, 4));
  expect(alpha.expectReason("many", "QuotaExceeded").problems.map(({ name }) => name)).toEqual(["limited-4"]);
  await alpha.publish("many", names.slice(0, 3));
});
