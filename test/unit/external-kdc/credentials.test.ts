import { X509Certificate } from "node:crypto";
import { rootCertificates } from "node:tls";
import { Effect, Either, Redacted } from "effect";
import { expect, test } from "vitest";
import { readCredentials } from "../../../src/controllers/external-kdc/connection/credentials.ts";
import { decodeServer } from "../../../src/controllers/external-kdc/validate.ts";
import { encodeKeytab } from "../../../src/kerberos/keytab.ts";
import { secret } from "../../e2e/support/manifests.ts";
import { keys } from "../server/fixtures.ts";
import { FakeCluster } from "../support/fake-cluster.ts";

const [FIRST, SECOND] = rootCertificates.map((pem) => new X509Certificate(pem));
const CA = FIRST.toString() + SECOND.toString();
const keytabOf = (name: string) => encodeKeytab([{ realm: "EXAMPLE.COM", name, key: keys.master }]);
const CLEAN = { username: "k8s", password: "pass word ", ca: CA, keytab: keytabOf("k8s/admin") };

const AD = {
  activeDirectory: {
    urls: ["ldaps://dc"],
    bindSecretRef: { name: "admin" },
    caSecretRef: { name: "admin", key: "ca" },
    organizationalUnit: "OU=k8s",
  },
};
const MIT = {
  mit: { adminServer: "kdc", adminPrincipal: "k8s/admin", keytabSecretRef: { name: "admin", key: "keytab" } },
};

function read(section: object, changes: object | undefined): Promise<any> {
  const cluster = new FakeCluster();
  const data = Object.entries({ ...CLEAN, ...changes }).filter(([, value]) => value !== undefined);
  if (changes) cluster.apply("auth", secret("admin", Object.fromEntries(data)));
  const spec = { realm: "EXAMPLE.COM", kdcs: ["kdc"], ...section };
  const server = Either.getOrThrow(decodeServer({ metadata: { name: "corp", namespace: "auth" }, spec }));
  return Effect.runPromise(Effect.provide(Effect.merge(readCredentials(server)), cluster.layer));
}

test.each([
  {},
  { username: "k8s\n", password: "pass word \n" },
  {
    username: "\uFEFF k8s \r\n",
    password: "\uFEFFpass word \r\n",
    ca: `\uFEFF${CA.replaceAll("\n", "\r\n")}`,
  },
  { ca: `subject=CN = Root\n${FIRST.toString()}\n# the next one\n${SECOND.toString().trim()}` },
])("a Secret as an editor saves it gives the same credentials (%#)", async (changes) => {
  const { login } = await read(AD, changes);
  expect([login.username, Redacted.value(login.password), login.ca]).toEqual(["k8s", "pass word ", CA]);
});

test("a keytab is passed on as it is", async () => {
  expect(Redacted.value((await read(MIT, {})).login.credentials.keytab)).toEqual(CLEAN.keytab);
});

test.each([
  ["CredentialsNotFound", "The Secret admin does not exist", AD, undefined],
  ["CredentialsNotFound", "The Secret admin has no key username", AD, { username: undefined }],
  ["CredentialsInvalid", "password in the Secret admin is empty", AD, { password: "\n" }],
  ["CredentialsInvalid", "username in the Secret admin is empty", AD, { username: " " }],
  ["CredentialsInvalid", "one line of UTF-8", AD, { password: "pass word\n\n" }],
  ["CredentialsInvalid", "one line of UTF-8", AD, { password: Buffer.from("\uFEFFpass word", "utf16le") }],
  ["CredentialsInvalid", "openssl x509 -inform der", AD, { ca: FIRST.raw }],
  ["CredentialsInvalid", "a damaged certificate, number 2", AD, { ca: CA.slice(0, -200) }],
  ["CredentialsInvalid", "cannot be read as a keytab", MIT, { keytab: CLEAN.keytab.toString("base64") }],
  ["CredentialsInvalid", "has no key of k8s/admin@EXAMPLE.COM", MIT, { keytab: keytabOf("other") }],
])("%s: %s", async (reason, words, section, changes) => {
  const failure = await read(section, changes);
  expect(failure).toMatchObject({ reason, message: expect.stringContaining(words) });
  expect(failure.message).not.toContain("pass word");
});
