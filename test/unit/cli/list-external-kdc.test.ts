import { Console, Effect } from "effect";
import { expect, test } from "vitest";
import { listExternalKdc } from "../../../src/cli/list/external-kdc.ts";
import { encodeList } from "../../../src/controllers/external-kdc/objects/list-format.ts";
import { Kube } from "../../../src/kube/kube.ts";
import { GROUP } from "../../e2e/support/manifests.ts";
import { apiError } from "../runtime/fake-api.ts";

const key = "ExternalKdc/auth/corp";
const server = { key, namespace: "auth", name: "corp", spec: { realm: "R", deny: ["banned"] }, stored: {} };
const forbidden = apiError(403, "Forbidden", "list");

const secret = (name: string, life: object = {}, of = key) => {
  const principal = {
    name,
    version: 2,
    type: 18,
    service: true,
    life: { claimedAt: 1, source: "random", keyedAt: 1, ...life },
  };
  const header = {
    realm: "R",
    realmId: "id",
    server: of,
    namespace: "shop",
    secret: name,
    owner: "app",
    handled: {},
  };
  const record = JSON.stringify({ ...header, principals: [principal], contents: "" });
  return { metadata: { name, namespace: "shop", annotations: { [`${GROUP}/record`]: `1.mac.${record}` } } };
};

async function list(secrets, names) {
  const notes: string[] = [];
  const kube = {
    get: () => names,
    list: ({ kind }, { metadataOnly }) => (kind === "Secret" && metadataOnly ? secrets : Effect.succeed([])),
  };
  const states = await listExternalKdc(server, 5000).pipe(
    Effect.match({
      onSuccess: ({ rows }) => rows.map(({ name, state }) => `${name} ${state}`),
      onFailure: ({ message }) => message,
    }),
    Effect.provideService(Kube, kube),
    Console.withConsole({ error: (line) => Effect.sync(() => notes.push(line)) }),
    Effect.runPromise,
  );
  return { states, notes: notes.join("\n") };
}

const names = Effect.succeed({ metadata: {}, ...encodeList("id", ["web", "dropped"]) });

test("states come from the records' metadata, and a record that was tampered with harms no other", async () => {
  const secrets = [
    secret("web"),
    secret("banned"),
    secret("off", { disabled: true }),
    secret("ended", { settings: { expiresAt: 1000 } }),
    secret("elsewhere", {}, "auth/krb"),
    secret("edited", { keyedAt: 1e300 }),
  ];
  expect(await list(Effect.succeed(secrets), names)).toEqual({
    states: ["web enabled", "banned denied", "off disabled", "ended expired", "dropped unknown"],
    notes: expect.stringMatching(/cannot be listed.*no readable record: shop\/edited\.$/s),
  });
});

test("without the right to list Secrets it has the names, and without either it fails", async () => {
  expect(await list(forbidden, names)).toEqual({
    states: ["web unknown", "dropped unknown"],
    notes: expect.stringContaining("You may not list Secrets"),
  });
  expect((await list(forbidden, forbidden)).states).toContain("cannot be listed. You may not list Secrets.");
});
