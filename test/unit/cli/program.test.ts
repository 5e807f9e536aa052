import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Decrypter, Encrypter, generateIdentity, identityToRecipient } from "age-encryption";
import { Redacted } from "effect";
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { encodeKeytab } from "../../../src/kerberos/keytab.ts";
import { currentCli } from "../../e2e/support/bundle.ts";
import { attempt, run, type RunOptions } from "../../e2e/support/process.ts";
import { randomKey } from "../kerberos/random-key.ts";

// These tests run the bundled program on what it must settle without asking a cluster.

const folder = mkdtempSync(join(tmpdir(), "krb-program-"));
const path = (name: string) => join(folder, name);

const requests: string[] = [];
const apiServer = createServer(({ method, url }, response) => {
  requests.push(`${method} ${url}`);
  response.writeHead(403).end();
});

const key = randomKey(18, 1);
const keytab = encodeKeytab([{ realm: "EXAMPLE.COM", name: "web/app", key }]);
let program: string;

const krb = (args: string[], { env, stdin }: RunOptions = {}) =>
  attempt(process.execPath, [program, ...args], {
    cwd: folder,
    stdin,
    env: { KUBECONFIG: path("kubeconfig"), KRB_OPERATOR_PASSPHRASE: undefined, ...env },
  });

beforeAll(async () => {
  program = await currentCli();
  await once(apiServer.listen(0, "127.0.0.1"), "listening");
  const cluster = {
    server: `http://127.0.0.1:${apiServer.address().port}`,
    "insecure-skip-tls-verify": true,
  };
  const kubeconfig = {
    apiVersion: "v1",
    kind: "Config",
    clusters: [{ name: "test", cluster }],
    users: [{ name: "test", user: {} }],
    contexts: [{ name: "test", context: { cluster: "test", user: "test" } }],
    "current-context": "test",
  };
  writeFileSync(path("kubeconfig"), JSON.stringify(kubeconfig));

  const identity = await generateIdentity();
  const [decrypter, encrypter] = [new Decrypter(), new Encrypter()];
  decrypter.addPassphrase("fixture");
  encrypter.addRecipient(await identityToRecipient(identity));
  const fixture = readFileSync(new URL("../backup/version-1.age", import.meta.url));
  const backup = await encrypter.encrypt(await decrypter.decrypt(fixture));
  writeFileSync(path("identity"), `${identity}\n`);
  writeFileSync(path("key.age"), backup);
  writeFileSync(path("cut.age"), backup.subarray(0, -1));
  writeFileSync(path("altered.age"), backup.with(1000, backup[1000] ^ 1));
  writeFileSync(path("app.keytab"), keytab);
  writeFileSync(path("empty"), "");
}, 120_000);
afterEach(() => void (requests.length = 0));
afterAll(() => {
  apiServer.close();
  rmSync(folder, { recursive: true });
});

test.each([
  ["status --kubeconfig /dev/null", 1, "it is empty, or is not a kubeconfig"],
  ["status --context absent", 1, 'it has no context "absent"'],
  ["status --wait", 2, "status has no flag --wait"],
  ["run --kdc-image a --default-server krb", 2, "--default-server must be NAMESPACE/NAME"],
  ["keytab", 2, "Name one Secret or one file"],
  ["keytab ./absent", 1, "Cannot read ./absent: no such file or folder"],
  ["backup krb -o new.age", 1, "There is no terminal to ask for the passphrase"],
  ["backup krb -o new.age --passphrase-file empty", 1, "The passphrase is empty"],
  ["backup krb -o new.age --passphrase-file empty -r age1", 1, "either a passphrase or recipients"],
  ["restore krb", 2, "exactly one of --file, --latest, --from and --list"],
  ["restore krb --latest -f key.age -i identity", 2, "exactly one of"],
  ["restore krb --latest", 2, "Add --identity FILE"],
  ["restore krb -f key.age", 1, "Add --identity FILE"],
  ["restore krb -f cut.age -i identity --replace", 1, "cut short or altered"],
  ["restore krb -f altered.age -i identity --replace", 1, "cut short or altered"],
])("%s fails with one sentence, and sends no request", async (line, code, sentence) => {
  const { stderr, ...outcome } = await krb(line.split(" "));
  expect({ ...outcome, lines: stderr.trimEnd().split("\n"), requests }).toEqual({
    code,
    stdout: "",
    lines: [expect.stringContaining(sentence)],
    requests: [],
  });
});

test("run does not start with a default server in a namespace that it does not serve", async () => {
  const { code, stdout, stderr } = await krb(
    "run --kdc-image a --namespaces a --default-server b/krb".split(" "),
  );
  expect({ code, requests }).toEqual({ code: 2, requests: [] });
  expect(stdout + stderr).toContain("--default-server is in the namespace b, which is not in --namespaces");
});

test("a restore of a sound backup goes on to the API server", async () => {
  const { code, stderr } = await krb("restore krb -n test -f key.age -i identity".split(" "));
  expect({ code, stderr }).toEqual({
    code: 1,
    stderr: expect.stringMatching(/of BARE\.EXAMPLE\.\nCannot get krbservers/),
  });
  expect(requests).toEqual([expect.stringMatching(/^GET .*\/namespaces\/test\/krbservers\/krb$/)]);
});

test.each(["-", "app.keytab"])("keytab %s lists a file, and no key", async (source) => {
  const { code, stdout } = await krb(["keytab", source], { stdin: keytab });
  expect({ code, requests }).toEqual({ code: 0, requests: [] });
  expect(stdout).toContain("web/app@EXAMPLE.COM");
  expect(stdout).not.toContain(Redacted.value(key.value).toString("hex"));
});

test("as a kubectl plugin, the help says kubectl krb", async () => {
  symlinkSync(program, path("kubectl-krb"));
  expect(await run(process.execPath, [path("kubectl-krb"), "status", "-h"])).toContain(
    "  kubectl krb status -n kafka\n",
  );
});
