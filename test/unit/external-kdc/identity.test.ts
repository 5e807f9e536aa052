import { randomBytes } from "node:crypto";
import { Effect, Either } from "effect";
import { describe, expect, test } from "vitest";
import { decodeList, encodeList } from "../../../src/controllers/external-kdc/objects/list-format.ts";
import { GROUP, secret } from "../../e2e/support/manifests.ts";
import { apiError } from "../runtime/fake-api.ts";
import { FakeCluster } from "../support/fake-cluster.ts";
import { startControllers, startServer } from "./operator.ts";

const LIST = ["ConfigMap", "corp-principals"] as const;
const listed = (op) => Either.getOrThrow(decodeList(op.status().realmId, op.get(...LIST)));
const OTHER_SEED = secret("", { seed: Buffer.alloc(32, 1) }).data;

describe("a stalled server still revokes", () => {
  test.each([
    ["RealmSecretMissing", (op) => op.remove("Secret", "corp-realm")],
    ["RealmMismatch", (op) => op.patch("Secret", "corp-realm", { data: OTHER_SEED })],
    ["InvalidSpec", (op) => op.setSpec({ pod: { labels: { [`${GROUP}/kdc`]: "krb" } } })],
    ["InvalidSpec", (op) => op.setSpec({ purgeAfter: 7 })],
  ])("with %s, also over a new connection", async (reason, spoil) => {
    const op = await startServer();
    await op.ask("app");
    await spoil(op);
    await op.ask("new");
    expect([op.reason(), op.reason("new", "Principals")]).toEqual([reason, "ServerNotReady"]);
    op.site.drop();
    await op.remove("Principals", "app");
    expect([...op.site.accounts]).toMatchObject([["app", { enabled: false }]]);
  });

  test("with an invalid spec after a restart", async () => {
    let op = await startServer();
    await op.ask("app");
    await op.setSpec({ clientConfig: { realms: { "EXAMPLE.COM": { kdcs: ["a"] } } } });
    op = await op.restart();
    await op.remove("Principals", "app");
    expect([op.reason(), op.site.accounts.get("app")?.enabled]).toEqual(["InvalidSpec", false]);
  });
});

test("a retained list keeps a new server from making another realm Secret, until the old one is back", async () => {
  const op = await startServer();
  const [{ realmId }, { data }] = [op.status(), op.get("Secret", "corp-realm")];
  await op.remove("ExternalKdc", "corp");
  await op.remove("Secret", "corp-realm");
  await op.setSpec();
  expect([op.reason(), op.get("Secret", "corp-realm")]).toEqual(["RealmSecretMissing", undefined]);
  await op.apply({ kind: "Secret", metadata: { name: "corp-realm" }, data });
  await op.setPod(true);
  expect([op.reason(), op.status().realmId]).toEqual(["Ready", realmId]);
});

test("a second server with the same realm id stalls, also after a restart, until the first is gone", async () => {
  let op = await startServer();
  await op.setSpec({ realmSecretRef: { name: "corp-realm" } }, "another");
  expect([op.reason("another"), op.site.attempts.length]).toEqual(["RealmTaken", 1]);
  op = await op.restart();
  expect([op.reason(), op.reason("another")]).toEqual(["Ready", "RealmTaken"]);
  await op.remove("ExternalKdc", "corp");
  await op.setPod(true, "another");
  expect(op.reason("another")).toBe("Ready");
});

test.each([
  ["RealmSecretInvalid", "seed"],
  ["CredentialsInvalid", "admin"],
])("a keytab Secret gives %s", async (reason, name) => {
  const op = await startControllers("activeDirectory");
  await op.setPassword("right");
  await op.apply({ kind: "Secret", metadata: { name: "seed" }, data: OTHER_SEED });
  await op.patch("Secret", name, {
    metadata: { labels: { "app.kubernetes.io/managed-by": "krb-operator" } },
  });
  await op.setSpec({ realmSecretRef: { name: "seed" } });
  expect([op.reason(), op.site.attempts]).toEqual([reason, []]);
  expect(op.status().error).toContain(`The Secret ${name} belongs to a Principals`);
});

describe("the list of principals", () => {
  test("takes one request for a batch, and is written again when it is deleted", async () => {
    const op = await startServer();
    const { calls } = op.cluster.api("ConfigMap");
    const before = calls.length;
    await op.ask("app");
    expect(calls.slice(before).map(({ verb }) => verb)).toEqual(["update"]);
    await op.remove(...LIST);
    expect([op.reason(), listed(op), op.get(...LIST).metadata.ownerReferences]).toEqual([
      "Ready",
      ["app"],
      undefined,
    ]);
  });

  test("keeps both its own names and those of a copy that replaces it", async () => {
    const op = await startServer();
    await op.ask("app");
    await op.patch(...LIST, encodeList(op.status().realmId, ["older"]));
    await op.ask("new");
    expect(listed(op).toSorted()).toEqual(["app", "new", "older"]);
  });

  test.each([
    ["is damaged", { binaryData: { "names.gz": "H4sIAAAA" } }],
    ["is damaged", { binaryData: null }],
    ["has a format that needs a newer operator", { data: { format: "2" } }],
    ["lists the principals of another realm Secret", { data: { realmId: "0123456789abcdef" } }],
  ])("is left alone if it %s", async (words, change) => {
    let op = await startServer();
    await op.ask("app");
    const spoiled = await op.patch(...LIST, change);
    await op.ask("new");
    expect(op.status().error).toContain(words);
    expect([op.reason("app", "Principals"), op.site.accounts.has("new")]).toEqual(["Published", false]);
    op = await op.restart();
    expect([op.status().error.includes(words), op.get(...LIST)]).toEqual([true, spoiled]);

    await op.remove(...LIST);
    await op.advance("31 seconds");
    expect([op.reason(), listed(op)]).toEqual(["Ready", ["app", "new"]]);
  });

  test("of format 1 stays readable", () => {
    const list = {
      metadata: { name: "a" },
      data: { format: "1", realmId: "id" },
      binaryData: { "names.gz": "H4sIAAAAAAAAA/MICQnQL09N4krMyUxO5QIAXNN/Uw8AAAA=" },
    };
    expect(decodeList("id", list)).toEqual(Either.right(["HTTP/web", "alice"]));
  });

  test("fits a ConfigMap with 1 MiB of random names", () => {
    const names = Array.from({ length: 4096 }, () => randomBytes(192).toString("base64").slice(1));
    const content = encodeList("id", names);
    expect(Buffer.from(content.binaryData!["names.gz"], "base64").length).toBeLessThan(900_000);
    expect(decodeList("id", { metadata: { name: "a" }, ...content })).toEqual(Either.right(names));
  });
});

test.each([
  [403, "the operator may not list them"],
  [404, "their CRD is not installed"],
])(
  "after a %d the log says why ExternalKdcs are not served, and they are once that is mended",
  async (code, words) => {
    const cluster = new FakeCluster();
    cluster.api("ExternalKdc").before = () => apiError(code);
    const op = await startControllers("mit", cluster);
    expect(op.logs.join("\n")).toContain(`ExternalKdcs are not served, since ${words}`);
    // Nothing else is watched for a kind that has no objects.
    expect(cluster.api("Pod").calls).toEqual([]);
    cluster.api("ExternalKdc").before = () => Effect.void;
    await op.setSpec();
    await op.advance("1 minute");
    expect(op.reason()).toBe("CredentialsNotFound");
  },
);
