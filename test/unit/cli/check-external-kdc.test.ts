import { Array as Arr, Console, Effect, Either } from "effect";
import { expect, test } from "vitest";
import { findServer } from "../../../src/backup/lookup.ts";
import { diagnoseExternal } from "../../../src/cli/check/diagnose.ts";
import { checkExternalKdc } from "../../../src/cli/check/external-kdc.ts";
import { loginsOf } from "../../../src/cli/check/plan.ts";
import { decodeKeytab } from "../../../src/kerberos/keytab.ts";
import { Kube } from "../../../src/kube/kube.ts";
import { GROUP, principals, secret } from "../../e2e/support/manifests.ts";
import { apiError } from "../runtime/fake-api.ts";
import { startRealm } from "../support/operator.ts";

const WRONG = "1 kinit: Preauthentication failed while getting initial credentials";
const labels = { [`${GROUP}/external-kdc`]: "krb" };

/** Three Secrets that share `web`, and a pod in which the script asks the KDC in memory. */
async function start() {
  const operator = await startRealm({}, "activeDirectory");
  const { cluster, kdc, server } = operator;
  await operator.apply("auth", ...["a", "b", "c"].map((name) => principals(name, server.ref, ["web", name])));
  cluster.apply("auth", secret("krb-realm", { seed: Buffer.alloc(32, "krb") }));
  const set = cluster.apply("auth", { kind: "StatefulSet", metadata: { name: "krb-client", labels } });
  const metadata = { labels, ownerReferences: [{ controller: true, uid: set.metadata.uid }] };
  const status = { conditions: [{ type: "Ready", status: "True" }] };
  cluster.api("Pod").put("krb-client-0", { metadata, status }, "auth");

  const pod = { tried: [] as string[], keytabs: [] as string[], answer: undefined as string | undefined };
  const exec = () =>
    Effect.sync(() => {
      let answer = "";
      const write = (line: string) => {
        const [request, word] = line.trim().split(" ");
        if (request === "keytab") pod.keytabs.push(word);
        if (request !== "key") return;
        const name = word.split("@")[0];
        const entries = Either.getOrThrow(decodeKeytab(Buffer.from(pod.keytabs.at(-1)!, "base64")));
        const keys = entries.filter((entry) => entry.name === name).map(({ key }) => key);
        answer = pod.answer ?? (kdc.logsIn(name, keys) ? "0 " : WRONG);
        pod.tried.push(answer === WRONG ? `${name} refused` : name);
      };
      const read = Effect.sync(() => Buffer.from(`${answer}\n`));
      return { write: (line) => Effect.sync(() => write(line)), read, exit: Effect.succeed(0) };
    });

  const secrets = () => ["a", "b", "c"].map((name) => cluster.get("Secret", `auth/${name}`));
  const check = (some = secrets()) =>
    checkExternalKdc("", server.key, Arr.getRights(some.flatMap(loginsOf)), {
      objects: [...cluster.api("Principals").objects.values()],
      secrets: some,
    }).pipe(
      Effect.updateService(Kube, (kube) => ({ ...kube, exec })),
      Effect.provide(cluster.layer),
      Console.withConsole({ error: () => Effect.void }),
      Effect.runPromise,
    );
  return { ...operator, pod, secrets, check };
}

const reasons = ({ problems }) => problems.map(({ reason, object }) => `${reason} ${object}`);

test("while a key is staged, check logs in with each keytab and never with KEYTAB.next", async () => {
  const { annotate, check, pod, secrets } = await start();
  await annotate("auth/a", "rotate", "now");
  expect(secrets()[0].data).toHaveProperty(["krb5.keytab.next"]);
  expect(await check()).toEqual({ outcomes: Array(6).fill("Passed"), problems: [] });
  expect(pod.keytabs).toEqual(secrets().map(({ data }) => data["krb5.keytab"]));
});

test("a stale key in many keytabs is tried once, and after the newest", async () => {
  const { annotate, check, pod, secrets } = await start();
  const [a, b] = secrets();
  await annotate("auth/c", "rekey", "now");
  const result = await check([a, b, secrets()[2]]);
  expect(pod.tried.filter((name) => name.startsWith("web"))).toEqual(["web", "web refused"]);
  expect(reasons(result)).toEqual(["KeyMismatch Secret auth/a", "NotChecked Secret auth/b"]);
  expect(pod.tried).toEqual(expect.arrayContaining(["a", "b", "c"]));
});

test("no key of an edited Secret is tried", async () => {
  const { check, pod, secrets } = await start();
  const [a, b] = secrets();
  const annotations = JSON.parse(
    JSON.stringify(b.metadata.annotations).replace('version\\":1', 'version\\":2'),
  );
  const result = await check([
    { ...a, data: b.data },
    { ...b, metadata: { ...b.metadata, annotations } },
  ]);
  expect(reasons(result)).toEqual(["SecretDamaged Secret auth/a", "SecretDamaged Secret auth/b"]);
  expect(pod.tried).toEqual([]);
});

test("a principal that has become someone else's is not tried", async () => {
  const { advance, check, kdc, pod, reason, secrets, server } = await start();
  const published = secrets();
  kdc.edit("a", { attributes: { mark: "another cluster's" } });
  await server.reconnect();
  await advance("31 seconds");
  expect(reason("auth/a")).toBe("PrincipalTaken");
  expect(reasons(await check(published))).toEqual(["NotChecked Secret auth/a"]);
  expect(pod.tried.toSorted()).toEqual(["b", "c", "web", "web", "web"]);
});

test("a KDC that does not answer is reported once, and not waited for again", async () => {
  const { check, pod } = await start();
  pod.answer = "124 ";
  expect(reasons(await check())).toEqual(["KdcUnreachable ExternalKdc auth/krb"]);
  expect(pod.tried).toHaveLength(1);
});

test.for([
  [
    "a pod that its StatefulSet does not control",
    (cluster) => cluster.api("Pod").put("krb-client-0", { metadata: { ownerReferences: [] } }, "auth"),
    "Its pod is not ready.",
  ],
  ["no ExternalKdc", (cluster) => cluster.api("ExternalKdc").objects.clear(), "It does not exist."],
  [
    "no realm Secret",
    (cluster) => cluster.api("Secret").remove("krb-realm", "auth"),
    "Its realm Secret krb-realm is missing.",
  ],
  [
    "too few rights",
    (cluster) => (cluster.api("ExternalKdc").before = () => apiError(403)),
    "Ask someone who may get the ExternalKdc and its realm Secret",
  ],
] as const)("with %s, no key is sent", async ([, change, words]) => {
  const { check, cluster, pod } = await start();
  change(cluster);
  expect((await check()).problems).toEqual([
    { object: "ExternalKdc auth/krb", reason: "NotChecked", message: expect.stringContaining(words) },
  ]);
  expect(pod.keytabs).toEqual([]);
});

test.for([
  ["Client 'a@X' not found in Kerberos database", "PrincipalMissing", "domain controller"],
  ["Client's credentials have been revoked", "PrincipalDisabled", "Unlock-ADAccount"],
  ["Keytab contains no suitable keys for a@X", "KeyMismatch", "version 3"],
  ["Cannot contact any KDC for realm 'X'", "KdcUnreachable", "at dc1 or dc2"],
  ["Clock skew too great", "ClockSkew", "NTP"],
  ["KDC policy rejects request", "LoginFailed", "(KDC policy rejects request)"],
])("kinit's %j is %s", ([words, reason, remedy]) => {
  const output = `1 kinit: ${words} while getting initial credentials`;
  expect(diagnoseExternal({ version: 3 }, output, { kdcs: ["dc1", "dc2"] })).toEqual({
    reason,
    message: expect.stringContaining(remedy),
  });
});

test("backup and restore name what to keep of an ExternalKdc, to those who may read it", async () => {
  const { cluster } = await startRealm({ realmSecretRef: { name: "mine" } }, "mit");
  const find = Effect.provide(Effect.flip(findServer({ namespace: "auth", name: "krb" })), cluster.layer);
  expect((await Effect.runPromise(find)).message).toMatch(/is an ExternalKdc.*its realm Secret mine instead/);
  cluster.api("ExternalKdc").before = () => apiError(403);
  expect((await Effect.runPromise(find)).message).toContain("KrbServer auth/krb does not exist");
});
