import { beforeAll, describe, expect, test } from "vitest";
import type { Manifest } from "./support/api.ts";
import { cli, tryCli } from "./support/cli.ts";
import { waitWarning } from "./support/events.ts";
import { eventually } from "./support/eventually.ts";
import { REVOKED } from "./support/kinit.ts";
import { GROUP, principals, secretText } from "./support/manifests.ts";
import { createNamespace, type Namespace } from "./support/namespace.ts";
import { chooseOwnPassword, kpasswd, MUST_CHANGE, person, WRONG_PASSWORD } from "./support/people.ts";
import { changeServer } from "./support/realm.ts";
import { loginAt } from "./support/replicas.ts";
import { waitReady, waitReason } from "./support/status.ts";
import { createWorkbench, type Workbench } from "./support/workbench.ts";

const KDCS = ["krb-0", "krb-replica-0"];
const PEOPLE = { minClasses: 2, history: 2, lockout: { failures: 3 } };
const ADMINS = [
  { principal: "desk/admin", may: ["Read", "ResetPasswords"] },
  { principal: "auditor", may: ["Read"] },
  { principal: "boss", may: ["ResetPasswords"] },
];
const OWN = "My own password";

let realm: Workbench;
let team: Namespace;

beforeAll(async () => {
  team = await createNamespace("people-team");
  const grants = [{ namespaces: [team.name], principals: ["*"] }];
  realm = await createWorkbench("people", { replicas: 2, people: PEOPLE, grants });
});

const at = (kdc: string, name: string, password: string) => loginAt(realm.ns, kdc, name, password);
const everywhere = (check: (kdc: string) => Promise<unknown>) =>
  Promise.all(KDCS.map((kdc) => eventually(() => check(kdc))));

async function guess(kdc: string, name: string, times: number) {
  for (let count = 0; count < times; count++)
    await expect(at(kdc, name, "a guess")).rejects.toThrow(WRONG_PASSWORD);
}

describe.concurrent("a person", () => {
  test("must change the first password, to one that is long, mixed and new", async () => {
    const secret = await realm.publish("alice", [person("alice")]);
    const first = secretText(secret, "alice");
    for (const kdc of KDCS) await expect(at(kdc, "alice", first)).rejects.toThrow(MUST_CHANGE);
    await expect(kpasswd(realm, secret, "alice", first, "a")).rejects.toThrow(/too short/);
    await expect(kpasswd(realm, secret, "alice", first, "onlylowercaseletters")).rejects.toThrow(
      /character classes/,
    );

    expect((await chooseOwnPassword(realm, secret, "alice", OWN)).data).toEqual(secret.data);
    await everywhere((kdc) => at(kdc, "alice", OWN));
    await expect(kpasswd(realm, secret, "alice", OWN, first)).rejects.toThrow(/used previously/);
    const checked = await cli(["check", "alice", "-n", realm.ns.name]);
    expect(checked).toMatch(/Not tried: \d logins? with an initial password that has been changed/);
  });

  test("is locked out at each KDC alone, until a reset gives a new first password", async () => {
    const secret = await realm.publish("staff", [person("bob"), person("carol")]);
    await chooseOwnPassword(realm, secret, "bob", OWN);
    // At the replica, a password that is not there yet would count as a wrong one.
    await realm.publish("staff", [person("bob"), person("carol"), "neighbour"]);
    await guess(KDCS[1], "bob", 3);
    await expect(at(KDCS[1], "bob", OWN)).rejects.toThrow(REVOKED);
    await at(KDCS[0], "bob", OWN);
    await guess(KDCS[0], "bob", 3);
    await expect(at(KDCS[0], "bob", OWN)).rejects.toThrow(REVOKED);

    const listed = await cli(["list", "krb", "-n", realm.ns.name, "--state", "locked"]);
    expect(listed).toMatch(/^bob +people-\w+\/staff +locked/m);
    expect(await cli(["logins", "krb", "bob", "-n", realm.ns.name])).toContain(
      "locked out after wrong passwords",
    );

    const result = JSON.parse(await cli(["reset", "bob@EXAMPLE.COM", "-n", realm.ns.name, "-o", "json"]));
    expect(result).toEqual({ name: "bob", namespace: realm.ns.name, secret: "staff", key: "bob" });
    const next = await realm.ns.get("Secret", "staff");
    for (const kdc of KDCS)
      await expect(at(kdc, "bob", secretText(next, "bob"))).rejects.toThrow(MUST_CHANGE);
    for (const old of [OWN, secretText(secret, "bob")])
      await expect(at(KDCS[0], "bob", old)).rejects.toThrow(WRONG_PASSWORD);
    expect(next.data.carol).toBe(secret.data.carol);
    expect(
      (await realm.ns.get("Principals", "staff")).metadata.annotations?.[`${GROUP}/reset`],
    ).toBeUndefined();

    for (const [name, cause] of [
      ["neighbour", /is no person/],
      ["nobody", /No Principals .* lists nobody/],
      ["bob@OTHER", /not of OTHER/],
    ] as const)
      expect(await tryCli(["reset", name, "-n", realm.ns.name])).toMatchObject({
        code: 1,
        stderr: expect.stringMatching(cause),
      });
  });

  test("who is removed renews a ticket, unless their entry limited that", async () => {
    const short = { tickets: { maxRenewableLifetime: "0s" } };
    const secret = await realm.publish("leavers", [person("dave"), person("erin", short)]);
    for (const name of ["dave", "erin"]) {
      await chooseOwnPassword(realm, secret, name, OWN);
      await eventually(() =>
        realm.client.run('kinit -r 1d -c "/tmp/$1" "$1"', { secret, args: [name], stdin: `${OWN}\n` }),
      );
    }
    await realm.publish("leavers", []);
    await everywhere((kdc) => expect(at(kdc, "dave", OWN)).rejects.toThrow(REVOKED));
    const renew = (name: string) => realm.client.run('kinit -R -c "/tmp/$1"', { secret, args: [name] });
    await renew("dave");
    await eventually(() => expect(renew("erin")).rejects.toThrow(/Ticket expired|can't fulfill/));
  });
});

test.concurrent("no number of guesses locks a workload out, even one that was a person", async () => {
  await realm.publish("workloads", [person("converted")]);
  await guess(KDCS[0], "converted", 3);
  const list = ["random", { name: "static", password: { value: "a" } }, "converted"];
  const secret = await realm.publish("workloads", list);
  for (const name of ["random", "static", "converted"]) {
    await Promise.all(KDCS.map((kdc) => guess(kdc, name, 5)));
    await realm.client.login(secret, name);
  }
  await everywhere((kdc) => at(kdc, "static", "a"));
});

test("a change of the rules reaches the people who are there, and a hand edit of the policy is undone", async () => {
  const secret = await realm.publish("aging", [person("frank"), person("grace")]);
  await chooseOwnPassword(realm, secret, "frank", OWN);
  await waitReady(await realm.ns.patch("Principals", "aging", { spec: { suspend: true } }));

  await changeServer(realm.ns, "krb", { people: { maxAge: "1s" } });
  await everywhere((kdc) => expect(at(kdc, "frank", OWN)).rejects.toThrow(MUST_CHANGE));
  await changeServer(realm.ns, "krb", { people: null });
  await everywhere((kdc) => at(kdc, "frank", OWN));
  await everywhere((kdc) => at(kdc, "grace", secretText(secret, "grace")));
  await guess(KDCS[0], "frank", 5);
  await kpasswd(realm, secret, "frank", OWN, "a");

  await changeServer(realm.ns, "krb", { people: PEOPLE });
  await everywhere((kdc) =>
    expect(at(kdc, "grace", secretText(secret, "grace"))).rejects.toThrow(MUST_CHANGE),
  );
  await at(KDCS[0], "frank", "a");
  await realm.kadmin("modpol -minlength 1 -minclasses 1 krb-operator-people");
  await waitWarning(realm.server, "HandEditUndone", /policy krb-operator-people.*spec.people/);
  await expect(kpasswd(realm, secret, "frank", "a", "b")).rejects.toThrow(/too short/);
});

describe("a help desk", () => {
  const DENIED = /requires ``\S+'' privilege|Insufficient authorization/;
  let admins: Manifest;
  const ask = (list: Array<string | object>) =>
    team.apply(principals("team", { name: "krb", namespace: realm.ns.name }, list));

  /** Runs commands in the real kadmin, from a client's pod, and gives a line for each. */
  const kadmin = (admin: string, ...commands: string[]) =>
    realm.client.run(
      'for command in "${@:2}"; do kadmin -p "$1" -k -t krb5.keytab -q "$command" 2>&1 | grep -v ^Authenticating | paste -s; done',
      { secret: admins, args: [admin, ...commands] },
    );
  /** A restart of kadmind may be under way. */
  const says = (admin: string, command: string, answer: RegExp) =>
    eventually(async () => expect(await kadmin(admin, command), command).toMatch(answer));

  beforeAll(async () => {
    await waitReady(await ask([person("heidi"), person("ivan"), "robot", "auditor"]));
    await realm.kadmin("addprinc -randkey by-hand");
    admins = await realm.publish("admins", ["desk/admin", person("boss")]);
    await changeServer(realm.ns, "krb", { admins: ADMINS });
  });

  test("reads the realm, and sets a person's password within the policy", async () => {
    await says("desk/admin", "listprincs", /\trobot@EXAMPLE.COM/);
    await says("desk/admin", "getprinc robot", /Policy: krb-operator-managed/);
    await says("desk/admin", "cpw -pw short heidi", /too short/);
    await guess(KDCS[0], "heidi", 3);
    await says("desk/admin", 'cpw -pw "Set by the desk" heidi', /Password for .* changed/);
    await at(KDCS[0], "heidi", "Set by the desk");
  });

  test("gets no key of a workload, of the realm or of another admin, and changes nothing else", async () => {
    const others = [
      "robot",
      "by-hand",
      "boss",
      "admin/admin",
      "krbtgt/EXAMPLE.COM",
      "kadmin/admin",
      "K/M",
      "krb-operator/probe",
    ];
    const commands = [
      ...others.flatMap((name) => [
        `cpw -pw "Set by the desk" ${name}`,
        `ktadd -k stolen ${name}`,
        `ktadd -norandkey -k stolen ${name}`,
      ]),
      "ktadd -norandkey -k stolen heidi",
      "modprinc -policy krb-operator-people robot",
      "setstr heidi krb-operator/namespace mine",
      "renprinc -force robot ivan",
      "delprinc -force heidi",
      "addprinc -randkey new",
      "modpol -maxfailure 1 krb-operator-managed",
    ];
    await eventually(async () => {
      const answers = (await kadmin("desk/admin", ...commands)).trim().split("\n");
      expect(answers).toEqual(commands.map(() => expect.stringMatching(DENIED)));
    });
    await realm.client.login(await team.get("Secret", "team"), "robot");
  });

  test("cannot be a tenant's principal", async () => {
    const { status } = await waitReason(await team.get("Principals", "team"), "ReservedName");
    expect(status.problems).toMatchObject([{ name: "auditor", message: expect.stringContaining("admins") }]);
    await eventually(async () => expect(await realm.standing("auditor")).toBe("disabled"));
    await expect(
      realm.ns.patch("KrbServer", "krb", { spec: { admins: [{ principal: "*", may: ["Read"] }] } }),
    ).rejects.toThrow(/without a realm or a \*/);
  });

  test("reaches a new person, and has lost one by the time it is a workload", async () => {
    await waitReady(await ask([person("heidi"), person("ivan"), person("judy")]));
    await says("desk/admin", 'cpw -pw "Set by the desk" judy', /Password for .* changed/);

    await says("desk/admin", "cpw -randkey ivan", /randomized/);
    await waitReady(await ask([person("heidi"), "ivan", person("judy")]));
    expect(await kadmin("desk/admin", "cpw -randkey ivan")).not.toContain("randomized");
    await says("desk/admin", "cpw -randkey ivan", DENIED);
    await realm.client.login(await team.get("Secret", "team"), "ivan");
    await says("desk/admin", 'cpw -pw "Set by the desk again" judy', /Password for .* changed/);
  });

  test("has only the rights that it is given, and none once it is taken out", async () => {
    await changeServer(realm.ns, "krb", { admins: [{ principal: "desk/admin", may: ["Read"] }] });
    await says("desk/admin", "getprinc heidi", /Policy: krb-operator-people/);
    expect(await kadmin("desk/admin", 'cpw -pw "Set by a reader" heidi')).toMatch(DENIED);
    await changeServer(realm.ns, "krb", { admins: null });
    await says("desk/admin", "listprincs", DENIED);
  });
});
