import { createHash } from "node:crypto";
import { Either, Redacted } from "effect";
import { describe, expect, test } from "vitest";
import {
  adminPassword,
  planSystem,
  podPrincipals,
  realmPrincipals,
  reserves,
} from "../../../src/backends/managed/system-principals.ts";
import { trustPassword, trustPrincipals } from "../../../src/controllers/server/database/trusts.ts";
import { sameKey, sameKeys } from "../../../src/kerberos/keys.ts";
import { randomKey } from "../kerberos/random-key.ts";
import { hosts, keys, trust } from "../server/fixtures.ts";

const wanted = [...realmPrincipals(keys), ...podPrincipals(keys, [hosts.primary])];
const KRBTGT = "krbtgt/EXAMPLE.COM";

function plan(edits: Record<string, object>, keep: string[] = []) {
  const existing = new Map<string, any>(wanted.map((principal) => [principal.name, principal]));
  for (const [name, edit] of Object.entries(edits))
    existing.set(name, { name, ...existing.get(name), ...edit });
  return planSystem(existing, wanted, keep);
}

describe("a server's own principals", () => {
  test("are derived as in every earlier release", () => {
    const hash = createHash("sha256").update(Redacted.value(adminPassword(keys)));
    for (const principal of wanted) for (const key of principal.keys) hash.update(Redacted.value(key.value));
    expect(hash.digest("hex")).toMatchInlineSnapshot(
      `"351146a9afea861d04f93b47ed488b01fc2413d79c965a2677ac9263beca4a81"`,
    );
  });

  test("need no change once they are there", () => {
    expect(planSystem(new Map(), wanted, []).changes.map(({ _tag }) => _tag)).toEqual(
      wanted.map(() => "Create"),
    );
    expect(plan({})).toEqual({ changes: [], taken: [], unreadable: [] });
  });

  test("keep a krbtgt that was rolled by hand, but not one that was disabled", () => {
    const rolled = [randomKey(18, 2)];
    expect(plan({ [KRBTGT]: { keys: rolled } }).changes).toEqual([]);
    const [change]: any = plan({ [KRBTGT]: { keys: rolled, enabled: false } }).changes;
    expect(change.after.keys).toBe(rolled);
    expect(change.after.enabled).toBe(true);
  });

  test("get back the keys that others have copies of", () => {
    const [change]: any = plan({ "admin/admin": { keys: [randomKey(18, 2)] } }).changes;
    expect(
      sameKeys(
        change.after,
        wanted.find(({ name }) => name === "admin/admin"),
      ),
    ).toBe(true);
  });

  test("are removed when no longer wanted, unless kept, and nothing else is", () => {
    const ours = { attributes: { "krb-operator/system": "trust" } };
    const { changes } = plan({ "krbtgt/A": ours, "krbtgt/B": ours, "krbtgt/C": { attributes: {} } }, [
      "krbtgt/B",
    ]);
    expect(changes).toMatchObject([{ _tag: "Remove", before: { name: "krbtgt/A" } }]);
  });

  test("never replace one that was made by hand", () => {
    expect(plan({ "admin/admin": { attributes: {}, enabled: false } })).toEqual({
      changes: [],
      taken: ["admin/admin"],
      unreadable: [],
    });
  });

  test("include the names of replicas that do not exist yet", () => {
    const names = [`host/${hosts.replicas.at(-1)}`, `host/${hosts.service}`];
    expect(names.map((name) => reserves(hosts, name))).toEqual([true, false]);
  });
});

describe("a trust", () => {
  const password = Redacted.make("shared");
  const names = (allow: string) => trustPrincipals("A", trust("B", allow), password).map(({ name }) => name);

  test("has a principal for each allowed direction", () => {
    expect(["OurClients", "TheirClients", "Both"].map(names)).toEqual([
      ["krbtgt/B"],
      ["krbtgt/A@B"],
      ["krbtgt/B", "krbtgt/A@B"],
    ]);
  });

  test("with pac: false leaves the PAC out of our clients' tickets, and without the field keeps what it has", () => {
    const withPac = (pac?: boolean) => trustPrincipals("A", { ...trust("B", "Both"), pac }, password);
    const changesFrom = (existing: any[], pac?: boolean) =>
      planSystem(new Map(existing.map((one) => [one.name, one])), withPac(pac), []).changes;
    const created = (pac?: boolean) => withPac(pac).map((one) => ({ ...one, pac: one.pac ?? true }));

    expect(changesFrom(created(), false)).toMatchObject([{ after: { name: "krbtgt/B", pac: false } }]);
    expect(changesFrom(created(false), true)).toMatchObject([{ after: { name: "krbtgt/B", pac: true } }]);
    expect(changesFrom(created(false))).toEqual([]);
  });

  test("is accepted under every key that the other side issues with", () => {
    const [issuing] = trustPrincipals("A", trust("B", "OurClients"), password);
    const [accepting] = trustPrincipals("B", trust("A", "TheirClients"), password);
    expect(issuing.keys.map((key) => accepting.keys.some((other) => sameKey(key, other)))).toEqual([
      true,
      true,
    ]);
  });

  test("refuses a password outside the contract, without quoting it", () => {
    const read = (bytes: string) =>
      Either.merge(
        trustPassword(trust("B", "Both"), { metadata: { name: "trust" }, data: { password: btoa(bytes) } }),
      );
    expect(Redacted.value(read("hunter2\r\n") as any)).toBe("hunter2");
    for (const bytes of ["", "hunter2\n\n", "hunter2\xff"]) {
      expect((read(bytes) as Error).message).toMatch(
        /^The trust with B has no password: password in the Secret trust (?!.*hunter2)/,
      );
    }
  });
});
