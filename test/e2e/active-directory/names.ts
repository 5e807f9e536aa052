import { randomBytes } from "node:crypto";
import { Effect, Redacted } from "effect";
import { beforeAll, describe, expect, test } from "vitest";
import { accountName } from "../../../src/backends/active-directory/names.ts";
import { realmKeys } from "../../../src/kerberos/realm-keys.ts";
import { harness } from "../../contract/harness.ts";
import { DOMAIN, UNIT } from "../support/samba.ts";
import type { TestDomain } from "./domain.ts";
import { callsOf, CONFLICT, WRITTEN } from "./writes.ts";

const taken = (text: string) => ({
  _tag: "Refused",
  reason: "PrincipalTaken",
  message: expect.stringContaining(text),
});

/** Which names the operator may have in a domain that it shares. */
export function nameTests(domain: () => TestDomain) {
  describe("names in a domain", () => {
    const { it, decision, apply, converge } = harness(async () => domain().testKdc());
    let calls: ReturnType<typeof callsOf>;

    beforeAll(async () => {
      calls = callsOf(await domain().connect());
      await domain().samba.ldif(`dn: CN=carol,CN=Users,${DOMAIN}
objectClass: user
sAMAccountName: carol
userPrincipalName: c.smith@corp.example
servicePrincipalName: HTTP/wiki.corp.example
adminDescription: a note

dn: CN=files,CN=Computers,${DOMAIN}
objectClass: computer
sAMAccountName: FILES$
servicePrincipalName: HOST/files.corp.example

dn: CN=dave,${UNIT}
objectClass: user
sAMAccountName: dave`);
    });

    test.for([
      "carol",
      "CAROL",
      "carol$",
      "c.smith",
      "http/WIKI.corp.example",
      "files",
      "files$",
      "dave",
      "Administrator",
    ])("%s is someone else's, and no account is made for it", async (name) => {
      const account = await calls.account(name);
      expect([account.mark, await calls.create(name)]).toEqual([undefined, CONFLICT]);
    });

    test.for([
      ["HTTP/files.corp.example", "CN=files,CN=Computers,DC=corp,DC=example has host/files.corp.example"],
      ["cifs/FILES.corp.example", "has host/files.corp.example"],
      ["HTTP/files.corp.example:8443", "has host/files.corp.example"],
      ["host/wiki.corp.example", "CN=carol,CN=Users,DC=corp,DC=example has http/wiki.corp.example"],
      [accountName("not-made-yet"), "kept for the operator's accounts"],
    ])("%s would take another account's tickets or place, and is refused", async ([name, words]) => {
      expect(await calls.create(name)).toEqual(taken(words));
    });

    test("a service that no host's name stands for can be had on anyone's host", async () => {
      for (const name of ["postgres/files.corp.example", "cifs/wiki.corp.example"])
        expect(await calls.create(name), name).toEqual(WRITTEN);
    });

    test("a host and its services may all be the operator's, the host first, but not another cluster's", async () => {
      const changes = [(await decision("HTTP/a.example")).change, (await decision("host/a.example")).change];
      expect(await apply(...changes)).toEqual({ "HTTP/a.example": "Written", "host/a.example": "Written" });

      await converge("HTTP/b.example");
      expect(await calls.create("host/b.example")).toEqual(
        taken("Set service: false on the entry for http/b.example"),
      );
      await converge("HTTP/b.example", { service: false });
      await converge("host/b.example");
      await converge("HTTP/b.example");

      const keys = realmKeys("CORP.EXAMPLE", Redacted.make(randomBytes(32)));
      const other = callsOf(await domain().connect({ keys }));
      expect(await other.create("cifs/a.example")).toEqual(taken("has host/a.example"));
    });

    test("two spellings of a name get one account, also in one batch", async () => {
      const spellings = ["HTTP/Case.example", "http/case.example"];
      const changes = [];
      for (const name of spellings) changes.push((await decision(name)).change);
      expect(await apply(...changes)).toEqual({ [spellings[0]]: "Written", [spellings[1]]: "Conflict" });
      expect((await decision(spellings[1])).result).toEqual({ _tag: "Foreign" });
    });

    test("a name of the greatest length, with every character that is allowed, logs in", async () => {
      const name = `a+b$_/c-d.${"e".repeat(242)}:80`;
      expect(await it.kdc.logsIn(name, await converge(name))).toBe(true);
    });

    test("a filter's characters in a name match nothing", async () => {
      const names = ["*", "car*", "x)(sAMAccountName=carol", "\\63arol"];
      const readings = await Effect.runPromise((await domain().connect()).read(names));
      expect([...readings.values()]).toEqual(names.map(() => ({ _tag: "Absent" })));
    });

    test("an account that was moved out of the unit is no longer the operator's", async () => {
      const keytab = await converge("moved");
      const { dn } = (await domain().samba.find("moved"))!;
      await domain().samba.run(
        "ldbrename",
        "-H",
        "/srv/samba/private/sam.ldb",
        dn[0],
        `CN=moved,CN=Users,${DOMAIN}`,
      );
      expect(await apply((await decision("moved", { rekey: "1" })).change)).toEqual({ moved: "Conflict" });
      expect(await decision("moved")).toMatchObject({ result: { _tag: "Foreign" } });
      expect(await it.kdc.logsIn("moved", keytab)).toBe(true);
    });

    test("a revoked service gets no ticket, and gets its name back only while nobody else has it", async () => {
      const { samba } = domain();
      const ticket = (name: string) =>
        samba.run(
          "bash",
          "-c",
          'export KRB5CCNAME=$(mktemp); kinit krb-operator </srv/samba/bind-password && kvno "$0"',
          name,
        );
      const [free, lost, aliased] = ["HTTP/free.example", "HTTP/lost.example", "HTTP/aliased.example"];
      for (const name of [free, lost, aliased]) await calls.create(name);
      expect(await ticket(free)).toContain("kvno = 1");
      for (const name of [free, lost, aliased]) await calls.update(name, { enabled: false });
      await expect(ticket(free)).rejects.toThrow("not found in Kerberos database");

      await samba.edit("dave", { servicePrincipalName: [lost, "host/aliased.example"] });
      expect(await calls.update(free, { enabled: true })).toEqual(WRITTEN);
      expect(await ticket(free)).toContain("kvno = 1");
      expect(await calls.update(lost, { enabled: true })).toEqual(taken(`CN=dave,${UNIT} has that name`));
      expect(await calls.update(aliased, { enabled: true })).toEqual(taken("has host/aliased.example"));
      const before = await calls.account(lost);
      expect(before).toMatchObject({ enabled: false, mark: `the mark of ${lost}` });
      expect(await calls.write({ _tag: "Remove", name: lost, before })).toEqual(WRITTEN);
      expect((await samba.find(lost))!.sAMAccountName).toEqual(["dave"]);
    });
  });
}
