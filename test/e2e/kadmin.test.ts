import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { Effect, Either, Redacted } from "effect";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { SCRIPTS } from "../../src/backends/managed/kadmin/kadmin.ts";
import { startProtocol } from "../../src/backends/managed/kadmin/protocol.ts";
import { expectedLog } from "../../src/backends/managed/kadmin/update-log.ts";
import { SESSION_COMMAND } from "../../src/backends/pod/channel.ts";
import { linesOf, readDump } from "../../src/kerberos/dump.ts";
import { keyFromPassword, sameKey } from "../../src/kerberos/keys.ts";
import { decodeKeytab } from "../../src/kerberos/keytab.ts";
import { realmKeys } from "../../src/kerberos/realm-keys.ts";
import { randomKey } from "../unit/kerberos/random-key.ts";
import { bareKdc, principal, REALM } from "./support/bare-kdc.ts";
import { eventually } from "./support/eventually.ts";

const AES = [18, 17, 20, 19];

const keyOf = (name: string, password: string, type = 18, version = 1) =>
  keyFromPassword({ realm: REALM, name, password: Redacted.make(password), type, version });
const create = (after) => ({ _tag: "Create", after });

let kdc;
let session;
/** Gives the names that others changed first. A change that the KDC refuses fails the test. */
async function apply(...changes) {
  const results = [...(await kdc.run(session.apply(changes)))];
  expect(results.filter(([, { _tag }]) => _tag === "Refused")).toEqual([]);
  return results.filter(([, { _tag }]) => _tag === "Conflict").map(([name]) => name);
}
const refresh = async () => (await kdc.run(session.refresh)).toSorted();
const update = (name: string, fields) => {
  const before = session.principals.get(name);
  return { _tag: "Update", before, after: { ...before, ...fields } };
};
const reopen = async () => {
  await session.close();
  session = await kdc.open();
};
const kinit = (name: string, password: string) =>
  kdc.sh(`kinit -c MEMORY:x ${name} <<<'${password}' && echo logged in`);
const kpasswd = (name: string, from: string, to: string) =>
  kdc.sh(`printf '%s\\n' ${from} ${to} ${to} | kpasswd ${name}`);
const lines = (dump) => [...linesOf(Redacted.value(dump))];

beforeAll(async () => {
  kdc = await bareKdc();
  session = await kdc.open();
});
afterAll(async () => {
  await session?.close();
  await kdc?.dispose();
});

describe("an empty volume", () => {
  it("is filled with a realm that MIT's servers start on", async () => {
    expect(await kdc.run(session.volume)).toEqual({ _tag: "Empty" });
    await kdc.run(
      session.fill([
        principal(`krbtgt/${REALM}`, { keys: AES.map((type) => randomKey(type, 1)) }),
        principal(`krbtgt/${REALM}@OTHER.EXAMPLE`),
        principal("kadmin/admin"),
        principal("kadmin/changepw"),
        principal("admin/admin", { keys: [keyOf("admin/admin", "admin")] }),
      ]),
    );
    expect(await kdc.run(session.volume)).toEqual({ _tag: "Filled", realmId: kdc.keys.id });
    expect([...session.principals.keys()]).toContain(`krbtgt/${REALM}@OTHER.EXAMPLE`);

    expect(await kdc.sh("{ krb5kdc && kadmind; } >/tmp/log 2>&1; echo $?; cat /tmp/log")).toMatch(/^0\n/);
    await eventually(async () =>
      expect(await kdc.sh("kadmin -p admin/admin -w admin getprinc kadmin/changepw")).toContain(
        "Attributes: DISALLOW_TGT_BASED REQUIRES_PRE_AUTH PWCHANGE_SERVICE LOCKDOWN_KEYS",
      ),
    );
  });

  it("is never filled twice, even when its mark is lost", async () => {
    await expect(kdc.run(session.fill([]))).rejects.toThrow("already holds a realm");
    await kdc.sh("mv /var/lib/krb5kdc/realm-id /tmp");
    await reopen();
    await expect(kdc.run(session.fill([]))).rejects.toThrow("has a database but no file realm-id");
    await kdc.sh("mv /tmp/realm-id /var/lib/krb5kdc");
    await reopen();
    expect(session.principals.has("admin/admin")).toBe(true);
  });
});

describe("keys", () => {
  it("from a password are MIT's, in all four types", async () => {
    const types = "aes256-sha1:normal,aes128-sha1:normal,aes256-sha2:normal,aes128-sha2:normal";
    await kdc.local(`addprinc -pw "pä ""ß" -e ${types} HTTP/by.hand`);
    expect(await refresh()).toEqual(["HTTP/by.hand"]);
    const { keys } = session.principals.get("HTTP/by.hand");
    expect(keys.map((key, at) => sameKey(key, keyOf("HTTP/by.hand", 'pä "ß', AES[at])))).toEqual(
      AES.map(() => true),
    );
  });

  it("log in and renew, with a version above 255, and come back from ktadd the same", async () => {
    const service = principal("svc/db:1433", { keys: [randomKey(20, 300)], attributes: { owner: "zoë" } });
    expect(await apply(create(service))).toEqual([]);
    await kdc.putKeytab("/tmp/svc.keytab", service);
    const login = `kinit -l 2d -r 20d -kt /tmp/svc.keytab ${service.name} && kinit -R`;
    expect(await kdc.sh(`${login} && kvno -k /tmp/svc.keytab ${service.name}`)).toContain(
      "kvno = 300, keytab entry valid",
    );

    const shown = await kdc.local(
      `getprinc ${service.name}`,
      `getstrs ${service.name}`,
      `ktadd -norandkey -k /tmp/out.keytab ${service.name}`,
    );
    expect(shown).toContain("Key: vno 300, aes256-cts-hmac-sha384-192");
    expect(shown).toContain("Attributes: REQUIRES_PRE_AUTH\nPolicy: krb-operator-managed\n");
    expect(shown).toMatch(/Last password change: \w+ \w+ \d+/);
    expect(Buffer.from(shown, "latin1").toString()).toContain("owner: zoë");
    const [exported] = Either.getOrThrow(
      decodeKeytab(Buffer.from(await kdc.sh("cat /tmp/out.keytab"), "latin1")),
    );
    expect(sameKey(exported.key, service.keys[0])).toBe(true);
    expect(await refresh()).toEqual([]);
  });

  it("reach the update log, also when they change under the same version", async () => {
    const before = await kdc.run(session.position);
    await apply(update("svc/db:1433", { keys: [randomKey(20, 300)] }));
    expect((await kdc.run(session.position)).serial).toBeGreaterThan(before.serial);
    expect(await kdc.sh("kproplog -v -e 1")).toContain("Key data");
    expect(await kdc.local("getprinc svc/db:1433")).toContain("Number of keys: 1");
  });

  it("keep their salt through an update", async () => {
    await kdc.local("addprinc -pw secret -e aes256-sha1:special salted");
    await refresh();
    const { keys } = session.principals.get("salted");
    await apply(update("salted", { keys: [...keys, randomKey(17, 1)], selfService: false }));
    expect(await kinit("salted", "secret")).toContain("logged in");
  });
});

describe("self-service", () => {
  it("is refused to a managed principal, but not to an administrator", async () => {
    await apply(create(principal("robot", { keys: [keyOf("robot", "first")] })));
    expect(await kpasswd("robot", "first", "second")).toContain("changed too recently");
    const own = (command: string) => kdc.sh(`kadmin -p robot -w first ${command} robot`);
    expect(await own("cpw -randkey")).toContain("minimum life has not expired");
    expect(await own("purgekeys -all")).toContain("privilege");
    expect(await kinit("robot", "first")).toContain("logged in");

    await kdc.sh("kadmin -p admin/admin -w admin cpw -pw third robot");
    expect(await kinit("robot", "third")).toContain("logged in");
    expect(await refresh()).toContain("robot");
  });

  it.each(["delpol -force", "modpol -minlife 0"])("is refused again after %s", async (command) => {
    await kdc.local(`${command} krb-operator-managed`);
    await refresh();
    expect(await kpasswd("robot", "third", "fourth")).toContain("changed too recently");
  });

  it("lets a person change a password, which an update from an older reading cannot undo", async () => {
    await apply(create(principal("alice", { keys: [keyOf("alice", "first")], selfService: true })));
    const stale = update("alice", { attributes: { a: "1" } });
    expect(await kpasswd("alice", "first", "second")).toContain("Password changed");
    expect(await apply(stale)).toEqual(["alice"]);
    expect(await kinit("alice", "second")).toContain("logged in");
  });

  it("leaves a person's keys and policy alone in an update", async () => {
    await kdc.local("addpol -minlength 3 people", "modprinc -policy people alice", "setstr alice old x");
    await refresh();
    const attributes = { "a b": '" !echo \\ "" é', empty: "" };
    expect(await apply(update("alice", { enabled: false, service: false, attributes }))).toEqual([]);
    expect(session.principals.get("alice")).toMatchObject({ enabled: false, service: false });
    expect(session.principals.get("alice").attributes).toEqual(attributes);
    expect(await kdc.sh("kproplog -v -e 4")).not.toContain("Key data");
    expect(await kinit("alice", "second")).toContain("revoked");

    await apply(update("alice", { enabled: true, keys: [keyOf("alice", "third", 18, 9)] }));
    expect(await kinit("alice", "third")).toContain("logged in");
    expect(await kdc.local("getprinc alice")).toContain("Policy: people");
    expect(await refresh()).toEqual([]);
  });
});

describe("a change", () => {
  it("never overwrites what someone made since the last inventory", async () => {
    await kdc.local("addprinc -pw mine taken");
    expect(await apply(create(principal("taken")), create(principal("free")))).toEqual(["taken"]);
    expect(await kinit("taken", "mine")).toContain("logged in");
    expect(session.principals.get("taken").selfService).toBe(true);
    expect(session.principals.has("free")).toBe(true);
  });

  it.each([
    ["alone", () => []],
    ["beside a create", () => [create(principal("beside"))]],
  ])("never overwrites what someone changed since the last inventory, %s", async (_, others) => {
    await refresh();
    const stale = update("free", { attributes: { by: "operator" } });
    await kdc.local(`setstr free by ${randomBytes(4).toString("hex")}`);
    expect(await apply(stale, ...others())).toEqual(["free"]);
    expect(await kdc.local("getstrs free")).not.toContain("operator");
  });

  it("is written by one kdb5_util that stays open, and by another once that has been killed", async () => {
    const loaders = async () =>
      (await kdc.sh("grep -l '^kdb5_util$' /proc/[0-9]*/comm | cut -d / -f 3")).match(/^\d+$/gm) ?? [];
    const [first] = await loaders();
    await apply(update("free", { attributes: { round: "1" } }));
    expect(await loaders()).toEqual([first]);
    await kdc.sh(`kill ${first}`);
    await eventually(async () => expect(await loaders()).toEqual([]));
    expect(await apply(update("free", { attributes: { round: "2" } }))).toEqual([]);
    expect(await kdc.local("getstrs free")).toContain("round: 2");
  });

  it("fails alone if MIT refuses its entry, and those after it in the batch are stored", async () => {
    const keys = [{ ...randomKey(18, 1), type: Number.NaN }];
    const batch = [principal("before"), principal("refused", { keys }), principal("after")].map(create);
    const results = await kdc.run(session.apply(batch));
    expect([...results.values()].map(({ _tag }) => _tag)).toEqual(["Written", "Refused", "Written"]);
    expect(results.get("refused").message).toContain("cannot read key type");
    expect(await kdc.local("getprinc after")).toContain("Number of keys: 1");
  });

  it("takes names that look like kadmin's prompt", async () => {
    await refresh();
    const names = ["kadmin.local:", "a/kadmin.local:/b", "x$+:"];
    expect(await apply(...names.map((name) => create(principal(name))))).toEqual([]);
    const removals = names.map((name) => ({ _tag: "Remove", before: session.principals.get(name) }));
    expect([await apply(...removals), await refresh()]).toEqual([[], []]);
  });

  it("completes a placeholder that a crash left behind", async () => {
    await kdc.local("addprinc -nokey -allow_tix -policy krb-operator-claim half");
    await refresh();
    expect(session.principals.has("half")).toBe(false);
    expect(await apply(create(principal("half", { keys: [keyOf("half", "whole")] })))).toEqual([]);
    expect(await kinit("half", "whole")).toContain("logged in");
  });

  it("removes only what is still as it was read, whatever failed logins have counted", async () => {
    const removals = ["half", "free"].map((name) => ({
      _tag: "Remove",
      before: session.principals.get(name),
    }));
    await kinit("half", "wrong");
    await kdc.local("modprinc -allow_tix free");
    expect(await apply(...removals)).toEqual(["free"]);
    expect(await kdc.local("getprinc half")).toContain("does not exist");
    expect(session.principals.get("free").enabled).toBe(false);
  });

  it("is seen to be gone when someone undoes it between two inventories", async () => {
    await refresh();
    await apply(create(principal("brief")));
    await kdc.local("delprinc -force brief");
    expect(await refresh()).toEqual(["brief"]);
    expect(session.principals.has("brief")).toBe(false);
  });

  it("leaves the log sound after a burst that laps it, and an entry that makes it grow", async () => {
    const burst = Array.from({ length: 600 }, (_, at) => create(principal(`burst/${at}`)));
    const large = create(principal("large", { attributes: { text: "x".repeat(8000) } }));
    expect(await apply(...burst, large)).toEqual([]);
    expect(await apply(update("large", { enabled: false }))).toEqual([]);
    expect(await kdc.sh("kproplog -e 1")).toMatch(/Log state : Stable.*Update principal : large@/s);
    expect(await refresh()).toEqual([]);
  });
});

describe("a session", () => {
  it("ends when another opens, and gives back its place in LMDB's reader table", async () => {
    for (let round = 0; round < 8; round++) {
      const evicted = session;
      await apply(create(principal(`round/${round}`)));
      session = await kdc.open();
      expect((await kdc.run(evicted.closed)).message).toContain("another session took over");
      await expect(kdc.run(evicted.refresh)).rejects.toThrow("another session took over");
      await evicted.close();
    }
    expect(await kdc.sh("ls -d /tmp/krb-operator/session-* | wc -l")).toBe("1\n");
  });

  it("goes on beside a read-only one", async () => {
    const readOnly = await kdc.keepOpen(kdc.kadmin.openReadOnly(kdc.target));
    expect(await kdc.run(readOnly.position)).toEqual(await kdc.run(session.position));
    const principals = Either.getOrThrow(readDump(kdc.keys, await kdc.run(readOnly.dump)));
    expect(principals.size).toBe(session.principals.size);
    await readOnly.close();
    expect(await refresh()).toEqual([]);
  });

  it("reads every principal of a database that has lost its update log", async () => {
    const names = new Set(session.principals.keys());
    await kdc.sh("rm /var/lib/krb5kdc/db/principal.ulog");
    await reopen();
    expect(session.fault).toBeUndefined();
    expect(new Set(session.principals.keys())).toEqual(names);
  });

  it("does not take a zeroed update log for that of an old database", async () => {
    const names = new Set(session.principals.keys());
    await kdc.sh("dd if=/dev/zero of=/var/lib/krb5kdc/db/principal.ulog bs=40 count=1 conv=notrunc");
    const outcome = await kdc.run(Effect.either(session.freshness));
    await reopen();
    expect(outcome.left?.message).toContain("no valid header");
    expect(new Set(session.principals.keys())).toEqual(names);
  });

  it.each([
    ["a create", () => session.apply([create(principal("after-swap"))])],
    ["an update", () => session.apply([update("free", { enabled: false })])],
    ["the mark that lets the KDC start", () => session.markVerified],
  ])("ends when its database is swapped for a copy, and refuses %s", async (_, request) => {
    await kdc.sh("cd /var/lib/krb5kdc && cp -a db copy && rm -r db && mv copy db");
    const state = () => kdc.sh("kproplog -h; ls /tmp/verified");
    const before = await state();
    const outcome = await kdc.run(Effect.either(request()));
    await reopen();
    expect(await state()).toBe(before);
    expect(outcome.left.message).toContain("the database's files were replaced");
  });

  it("finds the update log where the operator expects it, so an update takes one request", async () => {
    const script = SCRIPTS.map((file) => readFileSync(`templates/${file}`, "utf8")).join("");
    const log = await kdc.run(session.position);
    const payload = `${Redacted.value<string>(session.principals.get("free").stored)}\n`;
    const exec = await kdc.keepOpen(kdc.kube.exec({ ...kdc.target, command: SESSION_COMMAND }));
    const channel = await kdc.run(startProtocol(exec, Buffer.from(script)));
    const put = async (writes: number) => {
      const request = {
        name: "put_if_log_at",
        arguments: expectedLog(log, writes),
        payload: Buffer.from(payload),
      };
      return String(await kdc.run(channel.ask(request)));
    };
    expect([await put(0), await put(0), await put(1)]).toEqual(["", "changed\n", ""]);
    await exec.close();
  });

  it("loads nothing from a payload that was cut, even at a line's end", async () => {
    const line = Redacted.value(session.principals.get("free").stored).replace("\tfree@", "\tcutt@");
    const part = `kdb5_util load_dump version 7\n${line}\n`;
    const exec = await kdc.keepOpen(kdc.kube.exec({ ...kdc.target, command: SESSION_COMMAND }));
    await kdc.run(
      exec.write(
        `${readFileSync("templates/session.sh", "utf8")}\0lock 0\nupdate ${part.length * 2}\n${part}`,
      ),
    );
    await kdc.run(exec.read);
    await reopen();
    await kdc.run(exec.exit);
    await exec.close();
    expect(session.principals.has("cutt")).toBe(false);
  });
});

describe("a whole database", () => {
  it("survives a replace and a fill byte for byte, however odd its entries", async () => {
    const odd = ['"é ü"', '" lead"', "a\\/b\\@c\\tx", "nokey@ELSEWHERE", '"policy"'];
    await kdc.local(
      ...odd.map((name) => `addprinc -nokey ${name}`),
      "addpol -history 3 remembers",
      "addprinc -pw a -policy remembers -e camellia128-cts:onlyrealm,rc4-hmac:normal,des3-cbc-sha1:norealm old",
      "cpw -pw b -keepold old",
    );
    await kdc.sh("kadmin.local setstr old __proto__ $'\\xff\\n'");
    expect(await refresh()).toHaveLength(odd.length + 1);
    const base = await kdc.run(session.dump);

    await kdc.local("addprinc -nokey later");
    await kdc.run(kdc.kadmin.replace(kdc.target, { keys: kdc.keys, principals: [], base }));
    await reopen();
    expect(lines(await kdc.run(session.dump))).toEqual(lines(base));
    expect(await kinit("alice", "third")).toContain("logged in");

    await kdc.sh("rm -r /var/lib/krb5kdc/*");
    await reopen();
    await kdc.run(session.fill([principal("refilled")], { base }));
    const seeded = lines(await kdc.run(session.dump));
    expect(seeded.filter((line) => !line.includes("\trefilled@"))).toEqual(lines(base));
  });

  it("stays as it is when MIT refuses its replacement", async () => {
    const before = await kdc.run(session.dump);
    const base = Redacted.make(Buffer.concat([Redacted.value(before), Buffer.from("policy\tbroken\n")]));
    await expect(
      kdc.run(kdc.kadmin.replace(kdc.target, { keys: kdc.keys, principals: [], base })),
    ).rejects.toThrow('The request "replace" failed');
    await reopen();
    expect(lines(await kdc.run(session.dump))).toEqual(lines(before));
  });

  it("is closed to another realm of the same name, until a replace makes it that realm's", async () => {
    const keys = realmKeys(REALM, Redacted.make(randomBytes(32)));
    const stranger = await kdc.open(keys);
    expect(stranger.principals.size).toBe(0);
    await expect(kdc.run(stranger.apply([create(principal("x"))]))).rejects.toThrow(
      "does not hold this realm",
    );
    await stranger.close();

    await kdc.run(kdc.kadmin.replace(kdc.target, { keys, principals: [principal("only")] }));
    expect((await kdc.open(keys)).fault).toEqual({
      _tag: "Unreadable",
      cause: expect.stringContaining("master key"),
    });
    await kdc.putKeytab("/tmp/stash", { name: "K/M", keys: [keys.master] });
    session = await kdc.open(keys);
    expect(new Set(session.principals.keys())).toEqual(new Set(["K/M", "only"]));
  });
});
