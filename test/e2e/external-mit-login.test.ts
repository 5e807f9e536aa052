import { readFileSync } from "node:fs";
import { Effect, Redacted } from "effect";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { encodeKeytab } from "../../src/kerberos/keytab.ts";
import { randomKey } from "../unit/kerberos/random-key.ts";
import { eventually } from "./support/eventually.ts";
import { creation, failureOf, type MitClientPod, mitClientPod, PASSWORD } from "./support/mit-client.ts";
import { type MitSite, SITE_ACL, startMitSite } from "./support/mit-site.ts";

let site: MitSite;
let pod: MitClientPod;
beforeAll(async () => void (pod = await mitClientPod((site = await startMitSite()))));
afterAll(() => pod?.dispose());

const password = (text: string) => ({ password: Redacted.make(text) });
const keytab = (bytes: Buffer) => ({ keytab: Redacted.make(bytes) });
const connectAs = (adminPrincipal: string, credentials, more = {}) =>
  pod.connect({ mit: { ...site.spec.mit, adminPrincipal }, credentials, ...more });
const refusal = (connecting: Promise<unknown>) =>
  connecting.then(
    () => "connected",
    (error) => error,
  );
const failure = (reason: string, words: string, wrongCredentials = false) => ({
  reason,
  message: expect.stringContaining(words),
  wrongCredentials,
});

describe("the administrator", () => {
  test("that the manual asks for logs in by keytab, never expires, and can make just the names of its ACL", async () => {
    const manual = readFileSync("docs/external-mit.md", "utf8").replaceAll("CORP.EXAMPLE", site.realm);
    const [commands, acl] = [...manual.matchAll(/^```text\n(.*?)\n```/gms)].map(([, text]) =>
      text.replaceAll("k8s/operator", "k8s/manual"),
    );
    await site.sh("cd /tmp; kadmin.local", `${commands}\n`);
    await site.setAcl([...SITE_ACL, acl]);
    expect(await site.local("getprinc k8s/manual")).toContain("Password expiration date: [never]");

    const bytes = Buffer.from(await site.sh("base64 /tmp/operator.keytab"), "base64");
    const { write } = await connectAs("k8s/manual", keytab(bytes));
    expect(await write(creation("HTTP/shop.corp.example"), creation("host/shop.corp.example"))).toMatchObject(
      [{ result: { _tag: "Written" } }, { result: { reason: "KdcAccessDenied" } }],
    );
  });

  test.for(["password", "keytab"])(
    "has one failure counted for a wrong %s, though the KDC is listed twice",
    async (kind) => {
      const name = `wrong/${kind}`;
      await site.add(name, PASSWORD);
      const wrong =
        kind === "password"
          ? password("Wrong-password-1")
          : keytab(encodeKeytab([{ realm: site.realm, name, key: randomKey(18, 1) }]));
      const kdcs = [site.spec.kdcs[0], `${site.spec.kdcs[0]}:88`];
      const error = await refusal(connectAs(name, wrong, { kdcs }));
      expect(error).toMatchObject(failure("KdcAccessDenied", `${name}@${site.realm} cannot log in`, true));
      expect(error.message).not.toContain("Wrong-password-1");
      expect((await site.entry(name))!.failedLogins).toBe(1);
    },
  );

  test.for([
    ["disabled", "-allow_tix", "credentials have been revoked"],
    ["expired", "-expire yesterday", "has expired"],
    ["stale", "-pwexpire yesterday", "Password has expired"],
  ])("that is %s is told so, and its password is not called wrong", async ([name, option, words]) => {
    await site.add(name, PASSWORD);
    await site.local(`modprinc ${option} ${name}`);
    expect(await refusal(connectAs(name, password(PASSWORD)))).toMatchObject(
      failure("KdcAccessDenied", words),
    );
    expect(await site.entry(name)).toMatchObject({ version: 1, failedLogins: 0 });
  });

  test("with credentials that cannot work gets their fault, and no failure is counted", async () => {
    const others = encodeKeytab([{ realm: site.realm, name: "other", key: randomKey(18, 1) }]);
    for (const [name, credentials, words] of [
      ["nobody", password(PASSWORD), "not found in Kerberos database"],
      [`${site.account}@OTHER.EXAMPLE`, password(PASSWORD), "only administrators of its own realm"],
      [site.account, password("two\nlines"), "has a control character"],
      [site.account, keytab(others), "no suitable keys"],
      [site.account, keytab(Buffer.from("some text\n")), "must have a keytab"],
      [site.account, keytab(Buffer.of()), "keytab is empty"],
    ] as const) {
      expect(await refusal(connectAs(name, credentials))).toMatchObject(failure("KdcAccessDenied", words));
      expect((await site.entry(site.account))!.failedLogins).toBe(0);
    }
  });
});

describe("a session", () => {
  const processes = () => pod.sh("cat /proc/[0-9]*/{cmdline,environ} 2>/dev/null | tr '\\0' ' '");

  test("has its password in no argument, variable or file, and leaves no process", async () => {
    const { close } = await pod.connect();
    const secret = site.secrets[0].stringData.password;
    const running = await processes();
    expect(running).toContain("kadmin -c");
    for (const form of [secret, Buffer.from(`${secret}\n`).toString("base64")])
      expect(running).not.toContain(form);
    expect(await pod.sh("find /tmp -mindepth 1")).toBe("/tmp/external-kadmin.lock\n");
    await close();
    await eventually(async () => expect(await processes()).not.toContain("kadmin -c"));
  });

  test("ends an earlier one in its pod, but only once it has logged in", async () => {
    const first = await pod.connect();
    await refusal(connectAs("nobody", password(PASSWORD)));
    expect(await Effect.runPromise(first.client.read([]))).toEqual(new Map());

    const second = await pod.connect();
    expect(await failureOf(first.client.write([creation("late")]))).toMatchObject(
      failure("KdcUnreachable", "another session took over"),
    );
    expect(await second.read("late")).toEqual({ _tag: "Absent" });
  });

  test.for([[[]], [["absent"]]])("fails a read of %j after kadmind has restarted", async ([names]) => {
    const { client } = await pod.connect();
    await site.stop(["kadmind"]);
    await site.start();
    expect(await failureOf(client.read(names))).toMatchObject(
      failure("KdcUnreachable", site.spec.mit.adminServer),
    );
  });

  test.for([
    ["kadmind", "does not answer: Communication failure"],
    ["krb5kdc", "No KDC answers"],
  ] as const)("is not opened while %s is stopped", async ([server, words]) => {
    await site.stop([server]);
    const error = await refusal(pod.connect());
    await site.start();
    expect(error).toMatchObject(failure("KdcUnreachable", words));
  });

  test("names an admin server that is not in DNS", async () => {
    const adminServer = `nowhere.${site.namespace.name}.svc.cluster.local.`;
    expect(await refusal(pod.connect({ mit: { ...site.spec.mit, adminServer } }))).toMatchObject(
      failure("KdcUnreachable", adminServer),
    );
  });
});
