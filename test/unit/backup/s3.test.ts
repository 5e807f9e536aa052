import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import http from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Effect, Either, Fiber, Redacted } from "effect";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { readS3Credentials } from "../../../src/backup/destination/s3-credentials.ts";
import { s3Destination } from "../../../src/backup/destination/s3.ts";
import { eventually } from "../../e2e/support/eventually.ts";
import { secret } from "../../e2e/support/manifests.ts";
import { tool } from "../../e2e/support/process.ts";
import { OTHER_CA, ROOT_CA, SERVER } from "../kube/kubectl/certificates.ts";
import { FakeCluster } from "../support/fake-cluster.ts";
import { startRuntime } from "../support/runtime.ts";

const [USER, PASSWORD] = ["the-access-key", "the-secret-key"];
const folder = mkdtempSync(join(tmpdir(), "minio-"));
const run = Effect.runPromise;
let minio;
let endpoint: string;

async function listen(server: http.Server): Promise<string> {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return `127.0.0.1:${(server.address() as any).port}`;
}

const open = ({
  user = USER,
  password = PASSWORD,
  ca = ROOT_CA.cert,
  ...spec
}: Record<string, string> = {}) =>
  s3Destination(
    { endpoint, region: "us-east-1", bucket: "backups", credentialsSecretRef: { name: "s3" }, ...spec },
    { accessKeyId: Redacted.make(user), secretAccessKey: Redacted.make(password), ca: ca || undefined },
  );

beforeAll(async () => {
  mkdirSync(join(folder, "data/backups"), { recursive: true });
  writeFileSync(join(folder, "public.crt"), SERVER.cert);
  writeFileSync(join(folder, "private.key"), SERVER.key);
  const program = await tool("minio");
  const spare = http.createServer();
  const address = await listen(spare);
  await once(spare.close(), "close");
  endpoint = `https://${address}`;
  const env = {
    MINIO_ROOT_USER: USER,
    MINIO_ROOT_PASSWORD: PASSWORD,
    MINIO_UPDATE: "off",
    MINIO_BROWSER: "off",
  };
  minio = spawn(program, ["server", "data", "--address", address, "--certs-dir", "."], {
    cwd: folder,
    env: { ...env, PATH: process.env.PATH, HOME: folder },
    stdio: "ignore",
  });
  await eventually(() => run(open().write("ready", Buffer.of(1))), 60_000);
}, 600_000);

afterAll(async () => {
  if (minio?.kill("SIGKILL")) await once(minio, "close");
  rmSync(folder, { recursive: true });
});

test("a file is written, listed, read and removed under its prefix alone", async () => {
  const [bucket, file] = [open({ prefix: "one/krb-" }), randomBytes(3_000_000)];
  await run(open().write("one/other", file.subarray(0, 1)));
  await run(bucket.write("a.age", file));
  expect(await run(bucket.list)).toEqual(["a.age"]);
  expect((await run(bucket.read("a.age"))).equals(file)).toBe(true);
  await run(Effect.repeatN(bucket.remove("a.age"), 1));
  expect(await run(open({ prefix: "one/" }).list)).toEqual(["other"]);
  await expect(run(bucket.read("a.age"))).rejects.toThrow("has no one/krb-a.age");
});

test("a listing goes on past its first page", async () => {
  const bucket = open({ prefix: "many/" });
  const names = Array.from({ length: 1001 }, (_, at) => `file-${at}`).sort();
  await run(open().write("sample", Buffer.of(1)));
  // Copying an object on MinIO's disk is far quicker than a thousand uploads.
  const onDisk = (key: string) => join(folder, "data/backups", key);
  for (const name of names) cpSync(onDisk("sample"), onDisk(`many/${name}`), { recursive: true });
  expect(await run(bucket.list)).toEqual(names);
});

test.each([
  ["a wrong access key", { user: "the-wrong-key" }, /403 InvalidAccessKeyId\. Check the Secret/],
  ["a wrong secret key", { password: "the-wrong-key" }, /403 SignatureDoesNotMatch\. Check the Secret/],
  ["a missing bucket", { bucket: "absent" }, /absent does not exist/],
  ["no CA", { ca: "" }, /caSecretRef/],
  ["another CA", { ca: OTHER_CA.cert }, /caSecretRef/],
])("%s is named, and no key is", async (_, fields, expected) => {
  const { message } = await run(Effect.flip(open(fields).list));
  expect(message).toMatch(expected);
  expect(message).not.toMatch(/the-\w+-key/);
});

async function serve(answer: http.RequestListener) {
  const server = http.createServer(answer);
  onTestFinished(() => server.close().closeAllConnections());
  return { server, bucket: open({ endpoint: `http://${await listen(server)}` }) };
}

test("a redirect is not followed", async () => {
  let requests = 0;
  const { bucket } = await serve(
    (_, response) => (requests++, response.writeHead(307, { location: "/else" }).end()),
  );
  await expect(run(bucket.list)).rejects.toThrow("HTTP 307");
  expect(requests).toBe(1);
});

test("a service that does not answer is given up, and its connection is closed", async () => {
  const { server, bucket } = await serve(() => {});
  const runtime = await startRuntime(new FakeCluster().layer);
  const listing = runtime.fork(Effect.flip(bucket.list));
  const [{ socket }] = await once(server, "request");
  await Promise.all([once(socket, "close"), runtime.advance("31 seconds")]);
  expect((await runtime.run(Fiber.join(listing))).message).toContain("no answer within 30s");
});

const KEYS = { AWS_ACCESS_KEY_ID: USER, AWS_SECRET_ACCESS_KEY: PASSWORD, "ca.crt": ROOT_CA.cert };

function credentialsFrom(data: Record<string, string>, metadata = {}) {
  const cluster = new FakeCluster();
  cluster.apply("a", secret("s3", data, metadata));
  const refs = { credentialsSecretRef: { name: "s3" }, caSecretRef: { name: "s3", key: "ca.crt" } };
  return run(Effect.provide(Effect.either(readS3Credentials("a", refs as any)), cluster.layer));
}

test("keys and a CA that an editor saved with a byte order mark and CRLF work", async () => {
  const saved = Object.entries(KEYS).map(([key, text]) => [key, `\uFEFF${text}\n`.replaceAll("\n", "\r\n")]);
  const credentials = Either.getOrThrow(await credentialsFrom(Object.fromEntries(saved)));
  const spec = { endpoint, region: "us-east-1", bucket: "backups", credentialsSecretRef: { name: "s3" } };
  expect(await run(s3Destination(spec, credentials).list)).toContain("ready");
});

test.each([
  [{ AWS_ACCESS_KEY_ID: USER }, {}, "has no key AWS_SECRET_ACCESS_KEY"],
  [{ ...KEYS, AWS_ACCESS_KEY_ID: "\n" }, {}, "AWS_ACCESS_KEY_ID in the Secret s3 is empty"],
  [{ ...KEYS, AWS_SECRET_ACCESS_KEY: "two\nlines" }, {}, "must be one line"],
  [{ ...KEYS, "ca.crt": "text" }, {}, "has no certificate"],
  [KEYS, { labels: { "app.kubernetes.io/managed-by": "krb-operator" } }, "belongs to a Principals"],
])("a Secret that cannot be right is refused (%#)", async (data, metadata, expected) => {
  expect(Either.getOrThrow(Either.flip(await credentialsFrom(data, metadata))).message).toContain(expected);
});
