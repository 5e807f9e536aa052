import { beforeAll, describe, expect, test } from "vitest";
import { eventually } from "./support/eventually.ts";
import { condition } from "./support/invariants.ts";
import { WRONG_KEY } from "./support/kinit.ts";
import { principals, secretText } from "./support/manifests.ts";
import { waitReason } from "./support/status.ts";
import { createWorkbench, type Workbench } from "./support/workbench.ts";

let realm: Workbench;
beforeAll(async () => {
  realm = await createWorkbench("principals");
});

const WITH_PASSWORD = { type: "KeytabAndPassword" };

describe.concurrent("publishing", () => {
  test("every kind of name logs in by keytab and by its published password", async () => {
    const keys = {
      svc_etl: "svc_etl",
      "HTTP/web.shop.svc": "HTTP_web.shop.svc",
      "MSSQLSvc/db:1433": "MSSQLSvc_db_1433",
      BUILD01$: "BUILD01_",
      "alice@EXAMPLE.COM": "alice_EXAMPLE.COM",
      "a+b/c/d": "a_b_c_d",
    };
    const stored = await realm.publish(
      "names",
      Object.keys(keys).map((name) => ({ name, secret: WITH_PASSWORD })),
    );
    expect(Object.keys(stored.data).sort()).toEqual(
      [...Object.values(keys), "krb5.conf", "krb5.keytab"].sort(),
    );
    for (const [name, key] of Object.entries(keys)) {
      expect(await realm.client.login(stored, name)).toContain("krbtgt/EXAMPLE.COM");
      expect(await realm.client.loginByPassword(stored, name, secretText(stored, key))).toContain(
        "krbtgt/EXAMPLE.COM",
      );
    }
    expect(new Set(Object.values(keys).map((key) => secretText(stored, key))).size).toBe(6);
  });

  test("a password stays text, whatever it holds", async () => {
    const passwords = [`a "b" 'c' \\ $(id) \`id\` ; !ls -x`, "pässwörd 密码 🔑", " spaces ", "x".repeat(512)];
    const stored = await realm.publish(
      "texts",
      passwords.map((value, n) => ({ name: `text${n}`, password: { value } })),
    );
    for (const [n, password] of passwords.entries()) {
      expect(await realm.client.loginByPassword(stored, `text${n}`, password)).toContain(
        `text${n}@EXAMPLE.COM`,
      );
    }
  });

  test("each change of password gives one new version, and ends the old password", async () => {
    const { client } = realm;
    const set = (entry: object) => realm.publish("changer", [{ name: "changer", ...entry }]);
    const versions = async () => /Key: vno (\d+)/.exec(await realm.kadmin("getprinc changer"))?.[1];
    const first = await set({ password: { value: "one" } });
    const second = await set({ password: { value: "two" } });
    await client.loginByPassword(second, "changer", "two");
    await expect(client.login(first, "changer")).rejects.toThrow(WRONG_KEY);

    const shown = await set({ password: { value: "two" }, secret: { type: "KeytabAndPassword" } });
    expect([secretText(shown, "changer"), shown.data["krb5.keytab"]]).toEqual([
      "two",
      second.data["krb5.keytab"],
    ]);
    expect(await versions()).toBe("2");

    const random = await set({ secret: { type: "KeytabAndPassword" } });
    await client.loginByPassword(random, "changer", secretText(random, "changer"));
    await expect(client.loginByPassword(random, "changer", "two")).rejects.toThrow("Password incorrect");
    const hidden = await set({});
    expect(hidden.data).toEqual({
      "krb5.keytab": random.data["krb5.keytab"],
      "krb5.conf": random.data["krb5.conf"],
    });
    expect(await versions()).toBe("3");
  });

  test("service: false refuses tickets for the principal, which still logs in", async () => {
    const ask = (stored: object) =>
      realm.client.run("kinit -k -t krb5.keytab asker && kvno quiet", { secret: stored });
    const stored = await realm.publish("quiet", ["asker", { name: "quiet", service: false }]);
    await expect(ask(stored)).rejects.toThrow(/user2user/i);
    await realm.client.login(stored, "quiet");
    expect((await realm.publish("quiet", ["asker", "quiet"])).data).toEqual(stored.data);
    expect(await ask(stored)).toContain("kvno = 1");
  });

  test("only a person can use kpasswd, and keeps the new password", async () => {
    const { client } = realm;
    const list = [
      { name: "person", password: { type: "initial" } },
      { name: "robot", secret: WITH_PASSWORD, keytab: "robot.keytab" },
    ];
    const stored = await realm.publish("people", list);
    const change = (name: string) =>
      client.run('kpasswd "$1"', {
        secret: stored,
        args: [name],
        stdin: `${secretText(stored, name)}\nmy own\nmy own\n`,
      });
    expect(await client.run("klist -k robot.keytab", { secret: stored })).not.toContain("person");
    await expect(change("robot")).rejects.toThrow(/Password change rejected[^]*too recently/);
    await change("person");

    // The neighbour's repair shows that an inventory has seen the new password too.
    await realm.kadmin("modprinc -allow_tix robot");
    await eventually(() => client.login(stored, "robot"));
    expect((await realm.publish("people", list, { secretTemplate: { labels: { a: "b" } } })).data).toEqual(
      stored.data,
    );
    await client.loginByPassword(stored, "person", "my own");
    expect(await realm.kadmin("getprinc person")).toContain("DISALLOW_SVR");
  });
});

describe.concurrent("hand edits", () => {
  test.for([
    ["deleted", "delprinc -force"],
    ["disabled", "modprinc -allow_tix"],
    ["expired", "modprinc -expire 2001-01-01"],
  ])("a principal that is %s by hand works again with the same keys", async ([name, command]) => {
    const first = await realm.publish(`hand-${name}`, [`hand-${name}`]);
    expect(await realm.kadmin(`${command} hand-${name}`)).toMatch(/" (deleted|modified)/);
    await eventually(() => realm.client.login(first, `hand-${name}`));
    expect((await realm.ns.get("Secret", `hand-${name}`)).data).toEqual(first.data);
  });

  test("principals that are re-keyed by hand work again, by keytab and by password", async () => {
    const { ns, client } = realm;
    const list = [
      "rk1",
      { name: "rk2", password: { value: "mine" } },
      { name: "rk3", secret: { type: "KeytabAndPassword" } },
    ];
    const first = await realm.publish("rekeyed", list);
    await realm.kadmin("cpw -randkey rk1", "cpw -pw other rk2", "cpw -randkey rk3");
    await eventually(async () => {
      const stored = await ns.get("Secret", "rekeyed");
      expect(stored.data.rk3).not.toBe(first.data.rk3);
      for (const name of ["rk1", "rk2", "rk3"]) await client.login(stored, name);
      await client.loginByPassword(stored, "rk2", "mine");
      await client.loginByPassword(stored, "rk3", secretText(stored, "rk3"));
    });
  });
});

describe.concurrent("bad input", () => {
  const long = "n".repeat(256);
  test.for([
    ["a space in a name", [{ name: "a b" }], /list\[0\]\.name.*components/],
    ["a line end in a name", ["a", "b\n!id"], /list\[1\]\.name/],
    ["a name that starts with a dash", ["-randkey"], /list\[0\]\.name/],
    ["a backslash in a name", ["\\K/M"], /list\[0\]\.name/],
    ["a name of 256 bytes", [long], /at most 255 bytes/],
    [
      "a control character in a password",
      [{ name: "a", password: { value: "hush\nhush" } }],
      /control characters/,
    ],
    ["a password of 513 bytes", [{ name: "a", password: { value: `hush${"é".repeat(254)}x` } }], /512 bytes/],
    [
      "a static password without a value",
      [{ name: "a", password: { type: "static" } }],
      /needs value or valueFrom/,
    ],
    ["a keytab key with a slash", [{ name: "a", keytab: "../a" }], /list\[0\]\.keytab/],
    ["1,001 entries", Array.from({ length: 1001 }, (_, n) => `p${n}`), /at most 1000/],
  ] as const)("admission refuses %s", async ([, list, cause]) => {
    const refused = realm.ns.apply(principals("refused", "krb", [...list]), { dryRun: true });
    await expect(refused).rejects.toThrow(cause);
    await expect(refused).rejects.toHaveProperty("message", expect.not.stringContaining("hush"));
  });

  test("a bad entry is named with its cause, and the others are served", async () => {
    const list = [
      "good",
      "krbtgt/EXAMPLE.COM",
      "stranger@OTHER.COM",
      { name: "clash", secret: { ...WITH_PASSWORD, passwordKey: "krb5.conf" } },
      "n".repeat(255),
    ];
    const object = await waitReason(await realm.ns.apply(principals("mixed", "krb", list)), "ReservedName");
    expect(condition(object, "Stalled")).toBeDefined();
    expect(object.status.problems).toEqual([
      { name: "krbtgt/EXAMPLE.COM", reason: "ReservedName", message: expect.any(String) },
      { name: "stranger@OTHER.COM", reason: "InvalidSpec", message: expect.stringContaining("EXAMPLE.COM") },
      { name: "clash", reason: "InvalidSpec", message: expect.stringContaining("passwordKey") },
    ]);
    const stored = await realm.ns.get("Secret", "mixed");
    await realm.client.login(stored, "good");
    await realm.client.login(stored, "n".repeat(255));
    expect(await realm.standing("clash")).toBe("absent");
  });
});

test("a Secret is filled up to 1 MiB, and the entries past that are refused", async () => {
  const hosts = { names: Array.from({ length: 700 }, (_, n) => `h${n}.${"x".repeat(200)}`) };
  const list = [{ name: "big", hosts }, { name: "bigger", hosts }, "small"];
  const { status } = await waitReason(await realm.ns.apply(principals("big", "krb", list)), "SecretTooLarge");
  expect(status.problems).toHaveLength(20);
  expect(status.totalPrincipalCount).toBe(1401);
  await realm.client.login(await realm.ns.get("Secret", "big"), `big/${hosts.names[699]}`);
  expect(await realm.standing(`bigger/${hosts.names[699]}`)).toBe("absent");
});
