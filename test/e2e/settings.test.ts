import { beforeAll, expect, test } from "vitest";
import type { Manifest } from "./support/api.ts";
import { tryCli } from "./support/cli.ts";
import { waitWarning } from "./support/events.ts";
import { eventually } from "./support/eventually.ts";
import { condition } from "./support/invariants.ts";
import { createJavaClient, JAVA_LOGIN } from "./support/java-client.ts";
import { principals, secretText } from "./support/manifests.ts";
import { createNamespace, type Namespace } from "./support/namespace.ts";
import { chooseOwnPassword, MUST_CHANGE, person, ticketIn, WRONG_PASSWORD } from "./support/people.ts";
import { changeServer, replacePod } from "./support/realm.ts";
import { waitReady, waitReason, waitStatus } from "./support/status.ts";
import { createWorkbench, type Workbench } from "./support/workbench.ts";

const EXPIRED = "Client's entry in database has expired";
const [HOUR, DAY] = [3600, 86_400];

let realm: Workbench;
let team: Namespace;

const grants = (allowDelegation: boolean) => [
  { namespaces: [team.name], principals: ["team-*", "HTTP/*.{namespace}.svc"] },
  { namespaces: [team.name], principals: ["HTTP/sso.{namespace}.svc"], allowDelegation },
  { namespaces: ["another"], principals: ["theirs"], allowDelegation: true },
];

beforeAll(async () => {
  team = await createNamespace("settings-team");
  realm = await createWorkbench("settings", { grants: grants(true), people: {} });
});

/** The ticket of a client that asks for all that it can get: its own, or the one for a service. */
async function ticketOf(secret: Manifest, name: string, service?: string) {
  const script =
    'kinit -f -l 2d -r 30d -k -t krb5.keytab "$1" && { [[ ! $2 ]] || kvno -q "$2"; } && klist -f';
  return ticketIn(await realm.client.run(script, { secret, args: [name, service ?? ""] }));
}

const LIMITS = { maxLifetime: "1h", maxRenewableLifetime: "2h", forwardable: false };
const LIMITED = { life: HOUR, renewable: 2 * HOUR, flags: expect.not.stringContaining("F") };
const UNLIMITED = { life: DAY, renewable: 7 * DAY, flags: expect.stringContaining("F") };

test.concurrent("sharers get the strictest limits, and the realm's again once nobody asks", async () => {
  const secret = await realm.publish("one", [
    { name: "shared", tickets: { maxLifetime: "1h", maxRenewableLifetime: "3h" } },
  ]);
  expect(await ticketOf(secret, "shared")).toEqual({ ...UNLIMITED, life: HOUR, renewable: 3 * HOUR });
  await realm.publish("two", [{ name: "shared", tickets: { ...LIMITS, maxLifetime: "90m" } }]);
  expect(await ticketOf(secret, "shared")).toEqual(LIMITED);

  await realm.kadmin("modprinc -maxlife 5h +allow_forwardable shared");
  await waitWarning(realm.server, "HandEditUndone", /shared had its expiry, ticket limits.*tickets/);
  expect(await ticketOf(secret, "shared")).toEqual(LIMITED);

  await realm.publish("two", ["shared"]);
  const lifted = await realm.publish("one", [{ name: "shared", tickets: { maxLifetime: "30d" } }]);
  expect(await ticketOf(secret, "shared")).toEqual(UNLIMITED);
  expect(lifted.data).toEqual(secret.data);
  expect((await realm.ns.get("Principals", "one")).status.warnings).toEqual([
    expect.stringMatching(/shared have a limit above the realm's/),
  ]);
});

test.concurrent("a limit that an administrator set stays, and an entry cannot raise it", async () => {
  const secret = await realm.publish("tuned", ["tuned"]);
  await realm.kadmin("modprinc -maxlife 30m +ok_as_delegate tuned");
  await realm.publish("tuned", [{ name: "tuned", tickets: LIMITS }]);
  expect(await ticketOf(secret, "tuned")).toEqual({ ...LIMITED, life: HOUR / 2 });
  await realm.publish("tuned", ["tuned"]);
  expect(await ticketOf(secret, "tuned", "tuned")).toMatchObject({
    life: expect.closeTo(HOUR / 2, -1),
    flags: expect.stringContaining("O"),
  });
});

test.concurrent("a principal stops at its expiry, its object stays Ready, and it can come back", async () => {
  const until = (expires: string) => [{ name: "temp", expires }, "lasting"];
  const secret = await realm.publish("temp", until("9999-12-31"));
  await realm.client.login(secret, "temp");

  await realm.publish("temp", until(new Date(Date.now() + 3000).toISOString()));
  await waitStatus(await realm.ns.get("Principals", "temp"), (now) =>
    expect(condition(now, "Ready")).toMatchObject({
      status: "True",
      message: expect.stringContaining("Expired: 1."),
    }),
  );
  await eventually(() => expect(realm.client.login(secret, "temp")).rejects.toThrow(EXPIRED));
  await expect(ticketOf(secret, "lasting", "temp")).rejects.toThrow(/Server's entry in database has expired/);
  expect(await tryCli(["check", "temp", "-n", realm.ns.name])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("1 of 1"),
  });

  // MIT takes the time 0 for never.
  await realm.publish("temp", until("1970-01-01T00:00:00Z"));
  await expect(realm.client.login(secret, "temp")).rejects.toThrow(EXPIRED);
  const mistyped = await waitReason(
    await realm.ns.apply(principals("temp", "krb", until("2031-02-30"))),
    "InvalidSpec",
  );
  expect(mistyped.status.error).toContain("2031-02-30");
  await expect(realm.client.login(secret, "temp")).rejects.toThrow(EXPIRED);

  expect((await realm.publish("temp", ["temp", "lasting"])).data).toEqual(secret.data);
  await realm.client.login(secret, "temp");
});

test.concurrent("Java logs in under every setting, although its krb5.conf asks for more", async () => {
  const settings = { expires: "2099-01-01T00:00:00+02:00", okAsDelegate: true };
  const list = [
    { name: "java", ...settings, tickets: { ...LIMITS, maxRenewableLifetime: "0s" } },
    { name: "java-short", tickets: { maxLifetime: "1h", maxRenewableLifetime: "10m" } },
    { name: "HTTP/java.example.com", ...settings, tickets: { ...LIMITS, maxRenewableLifetime: "0s" } },
    "java-plain",
  ];
  const [secret, java] = await Promise.all([realm.publish("java", list), createJavaClient(realm.ns)]);
  const asksForMore = "[libdefaults]\nforwardable = true\nproxiable = true\nrenew_lifetime = 7d\n";
  const files = { "krb5.conf": secretText(secret, "krb5.conf").replace("[libdefaults]\n", asksForMore) };
  const script = `for name; do ${JAVA_LOGIN} "$name" HTTP@java.example.com; done`;
  expect(await java.run(script, { secret, files, args: ["java", "java-short", "java-plain"] })).toMatch(
    /^(\d+\n){3}$/,
  );

  const renewal =
    "kinit -r 7d -k -t krb5.keytab java && klist -f && until ! kinit -R; do sleep 0.2; done 2>&1";
  expect(ticketIn(await java.run(renewal, { secret }))).toMatchObject({ life: HOUR, renewable: 0 });
});

test("okAsDelegate needs a grant and all sharers, and goes with the grant even from a suspended object", async () => {
  const [sso, plain] = [`HTTP/sso.${team.name}.svc`, `HTTP/web.${team.name}.svc`];
  const ref = { name: "krb", namespace: realm.ns.name };
  const list = [{ name: sso, okAsDelegate: true }, "team-user"];
  const refused = await waitReason(
    await team.apply(principals("sso", ref, [...list, { name: plain, okAsDelegate: true }, "other"])),
    "NotGranted",
  );
  expect(refused.status.problems).toMatchObject([
    { name: plain, message: expect.stringContaining("allowDelegation") },
    { name: "other", message: expect.stringContaining(`may claim team-*, HTTP/*.${team.name}.svc, ${sso}.`) },
  ]);
  expect(await realm.standing(plain)).toBe("absent");
  const secret = await team.get("Secret", "sso");
  const delegates = async () => (await ticketOf(secret, "team-user", sso)).flags.includes("O");
  expect(await delegates()).toBe(true);

  const object = await waitReady(await team.apply(principals("sso", ref, list)));
  await waitReady(await team.apply(principals("sharer", ref, [sso])));
  expect(await delegates()).toBe(false);
  await waitStatus(object, ({ status }) =>
    expect(status.warnings).toEqual([expect.stringContaining("okAsDelegate has no effect")]),
  );
  await team.removeAndWait("Principals", "sharer");
  await eventually(async () => expect(await delegates()).toBe(true));

  await waitReady(await team.patch("Principals", "sso", { spec: { suspend: true } }));
  await changeServer(realm.ns, "krb", { grants: grants(false) });
  await eventually(async () => expect(await delegates()).toBe(false));
});

test("a lost volume keeps the settings, and no first password that was changed", async () => {
  const list = [
    { name: "kept", tickets: LIMITS, okAsDelegate: true },
    { name: "over", expires: "2020-01-01" },
  ];
  const kept = await realm.publish("kept", list, { deletionPolicy: "Retain" });
  await realm.ns.removeAndWait("Principals", "kept");
  const first = await realm.publish("staff", [person("changed"), person("unchanged")]);
  await chooseOwnPassword(realm, first, "changed", "my own password");

  await replacePod(realm.ns, "krb-0", "data-krb-0");
  expect(await eventually(() => ticketOf(kept, "kept"))).toEqual(LIMITED);
  expect((await ticketOf(kept, "kept", "kept")).flags).toContain("O");
  await expect(realm.client.login(kept, "over")).rejects.toThrow(EXPIRED);

  const login = (secret: Manifest, name: string) =>
    realm.client.loginByPassword(secret, name, secretText(secret, name));
  await expect(login(first, "changed")).rejects.toThrow(WRONG_PASSWORD);
  await expect(login(first, "unchanged")).rejects.toThrow(MUST_CHANGE);
  const next = await eventually(async () => {
    const stored = await realm.ns.get("Secret", "staff");
    await expect(login(stored, "changed")).rejects.toThrow(MUST_CHANGE);
    return stored;
  });
  await chooseOwnPassword(realm, next, "changed", "my own password");
  expect(await realm.kadmin("getpol krb-operator-people")).toContain("Minimum password length: 12");
});
