import { once } from "node:events";
import net, { type AddressInfo } from "node:net";
import { rootCertificates } from "node:tls";
import { Effect, Redacted } from "effect";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { startDomain, type TestDomain } from "../active-directory/domain.ts";
import { PASSWORD } from "../active-directory/writes.ts";
import { portForward } from "../support/port-forward.ts";
import { DOMAIN } from "../support/samba.ts";

let domain: TestDomain;
beforeAll(async () => void (domain = await startDomain()));
afterAll(() => domain?.close());

const urlOf = ({ port }: { port: number }) => `ldaps://127.0.0.1:${port}`;

/** The URL of a server on this host that treats each connection so. */
async function serverThat(handle: (socket: net.Socket) => void) {
  const server = net.createServer((socket) => handle(socket.on("error", () => {})));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return urlOf(server.address() as AddressInfo);
}

const error = (reason: string, words: RegExp, wrongCredentials = false) => ({
  reason,
  message: expect.stringMatching(words),
  wrongCredentials,
});

test("it passes over servers that hang up or stay silent, and stays with the one that it had", async () => {
  const [dead, silent] = [await serverThat((socket) => socket.destroy()), await serverThat(() => {})];
  expect((await domain.connect({ urls: [dead, silent, domain.url] })).address).toBe(domain.url);

  const second = urlOf(await portForward(domain.samba.container, 636));
  const addressWith = async (urls: string[], preferredUrl: string) =>
    (await domain.connect({ urls, preferredUrl })).address;
  expect(await addressWith([domain.url, second], second)).toBe(second);
  expect(await addressWith([domain.url, dead], dead)).toBe(domain.url);
  expect(await addressWith([domain.url], second), "one that is no longer listed").toBe(domain.url);

  expect(await domain.refused({ urls: [dead, "ldaps://127.0.0.1:99999"] })).toMatchObject(
    error("KdcUnreachable", new RegExp(`${dead} does not answer.*99999 is not a valid URL`)),
  );
});

test("a certificate from another authority or for another name is refused, whatever the environment says", async () => {
  vi.stubEnv("NODE_TLS_REJECT_UNAUTHORIZED", "0");
  onTestFinished(() => void vi.unstubAllEnvs());
  for (const ca of [undefined, rootCertificates[0]])
    expect(await domain.refused({ ca })).toMatchObject(
      error("KdcUnreachable", /certificate of .*caSecretRef/),
    );
  expect(await domain.refused({ urls: [domain.url.replace("127.0.0.1", "localhost")] })).toMatchObject(
    error("KdcUnreachable", /certificate of .*DNS:dc.*activeDirectory.urls/),
  );
  for (const ca of ["", "not a certificate"])
    expect(await domain.refused({ ca })).toMatchObject(error("KdcUnreachable", /no certificate in PEM form/));
});

test("a bundle of certificates works as Windows saves it", async () => {
  for (const bundle of [[rootCertificates[0], domain.samba.ca], [domain.samba.ca]]) {
    const ca = `\uFEFF${bundle.join("\n").replaceAll("\n", "\r\n")}`;
    expect((await domain.connect({ ca })).address).toBe(domain.url);
  }
});

test.for([
  "krb-operator",
  "CORP\\krb-operator",
  `CN=krb-operator,CN=Users,${DOMAIN}`,
  "\uFEFFkrb-operator@corp.example\r\n",
])("the username may be written as %j", async (username) =>
  expect((await domain.connect({ username })).address).toBe(domain.url),
);

test("a wrong password counts once however many servers there are, and an empty one is not sent", async () => {
  await domain.samba.add("mistyped", PASSWORD);
  const urls = [domain.url, urlOf(await portForward(domain.samba.container, 636))];
  const attempt = (password: string) =>
    domain.refused({ urls, username: "mistyped", password: Redacted.make(password) });
  expect(await attempt("")).toMatchObject(error("KdcAccessDenied", /password is empty/));
  expect(await attempt("Not-the-password-1")).toMatchObject(
    error("KdcAccessDenied", /is wrong.*data 52e/, true),
  );
  expect((await domain.samba.entry("mistyped"))!.failedLogins).toBe(1);

  for (let tries = 1; tries < 5; tries++) await attempt("Not-the-password-1");
  expect(await attempt(PASSWORD)).toMatchObject(error("KdcAccessDenied", /is locked out/));
});

test.for([
  ["disabled", { userAccountControl: "514" }, /is disabled/],
  ["expired", { accountExpires: "130000000000000000" }, /has expired/],
  ["must-change", { pwdLastSet: "0" }, /must change its password/],
] as const)(
  "the state of the account %s is told from a wrong password",
  async ([username, values, words]) => {
    await domain.samba.add(username, PASSWORD);
    await domain.samba.edit(username, values);
    expect(await domain.refused({ username, password: Redacted.make(PASSWORD) })).toMatchObject(
      error("KdcAccessDenied", words),
    );
  },
);

test("the wrong realm, and a unit that is missing or not delegated, each have their reason", async () => {
  expect(await domain.refused({ realm: "OTHER.EXAMPLE" })).toMatchObject(
    error("KdcRefused", /serves the realm CORP.EXAMPLE, not OTHER.EXAMPLE/),
  );
  for (const unit of [`OU=missing,${DOMAIN}`, "OU=k8s,DC=other,DC=example", "OU=a,,b"])
    expect(await domain.refused({ unit }), unit).toMatchObject(
      error("KdcRefused", /Correct activeDirectory.organizationalUnit/),
    );
  expect(await domain.refused({ unit: `CN=Users,${DOMAIN}` })).toMatchObject(
    error("KdcAccessDenied", /may not create users in CN=Users/),
  );
});

test("a clock that is ten minutes off is ClockSkew", async () => {
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 600_000 });
  onTestFinished(() => void vi.useRealTimers());
  expect(await domain.refused({})).toMatchObject(error("ClockSkew", /10 minutes behind/));
});

test("a client whose server was restarted fails from then on, and a new one works", async () => {
  const client = await domain.connect();
  const read = () => Effect.runPromise(Effect.flip(client.read(["krb-operator"])));
  await domain.samba.stop();
  expect(await read()).toMatchObject({ reason: "KdcUnreachable" });
  expect(await domain.refused({})).toMatchObject({ reason: "KdcUnreachable", wrongCredentials: false });
  await domain.samba.start();
  expect(await read()).toMatchObject(error("KdcUnreachable", /the connection was closed/));
  const readings = await Effect.runPromise((await domain.connect()).read(["krb-operator"]));
  expect(readings.get("krb-operator")!._tag).toBe("Found");
});
