import { Context, Effect, Layer } from "effect";
import { expect, test } from "vitest";
import { makeAdminRights } from "../../../src/backends/managed/admin-rights.ts";
import { blankPrincipal, type Principal } from "../../../src/kerberos/principal.ts";
import { nameOf } from "../../../src/lifecycle/change.ts";
import { toPrincipal } from "../../../src/lifecycle/state.ts";
import { START, startRuntime } from "../support/runtime.ts";

const owned = (name: string, namespace: string, source = "initial") =>
  toPrincipal({
    principal: { ...blankPrincipal(name), selfService: source === "initial" },
    state: { namespace, keyState: { claimedAt: 1, keyedAt: 1, source } },
  });

const DESK = { principal: "desk", may: ["ResetPasswords"] };

async function start(entries: Principal[], admins = [DESK]) {
  const principals = new Map([blankPrincipal("desk"), ...entries].map((one) => [one.name, one]));
  /** Each ACL that kadmind got, as its targets, and each batch that was written. */
  const calls: string[] = [];
  const session = {
    principals,
    setAdminAcl: (lines: string) =>
      Effect.sync(() => calls.push(`acl ${lines.match(/\w+(?=@R\n)/g)?.join() ?? ""}`)),
    apply: (changes) =>
      Effect.sync(() => {
        calls.push(`write ${changes.map(nameOf).join()}`);
        for (const change of changes)
          if (change.after) principals.set(nameOf(change), change.after);
          else principals.delete(nameOf(change));
      }),
  };
  const Rights = Context.GenericTag("Rights");
  const runtime = await startRuntime(Layer.scoped(Rights, makeAdminRights(session, "R")));
  const rights = await runtime.run(Rights);
  await runtime.run(rights.configure({ namespace: "auth", admins }));
  return { ...runtime, calls, principals, write: (change: object) => runtime.run(rights.apply([change])) };
}

test("a name leaves the ACL before it becomes a workload's, and a tenant causes one such restart between updates", async () => {
  const people = [owned("a1", "alpha"), owned("a2", "alpha"), owned("a3", "alpha"), owned("b1", "beta")];
  const { calls, write, advance } = await start(people);
  for (const before of people.slice(0, 2))
    await write({ _tag: "Update", before, after: owned(before.name, "alpha", "random") });
  await advance("1 minute");
  expect(calls).toEqual(["acl a1,a2,a3,b1", "acl b1", "write a1", "write a2", "acl a3,b1"]);
});

test("a purged person's name leaves it before a workload gets that name", async () => {
  const before = owned("gone", "alpha");
  const { calls, write } = await start([before]);
  await write({ _tag: "Remove", before });
  await write({ _tag: "Create", after: owned("gone", "beta", "random") });
  expect(calls).toEqual(["acl gone", "write gone", "acl ", "write gone"]);
});

test("neither a workload that may change its password, a hand-made principal nor an admin is in it", async () => {
  const others = [
    { ...owned("robot", "alpha", "random"), selfService: true },
    { ...blankPrincipal("made"), selfService: true },
    owned("desk", "auth"),
  ];
  expect((await start([...others, owned("alice", "alpha")])).calls).toEqual(["acl alice"]);
});

test.for([
  ["a tenant's", owned("desk", "alpha", "random")],
  ["disabled", { ...owned("desk", "auth", "random"), enabled: false }],
  ["expired", { ...blankPrincipal("desk"), settings: { expiresAt: START + 1000 } }],
  ["deleted", undefined],
])("an admin that is %s loses its rights", async ([, desk]) => {
  const { calls, principals, advance } = await start([owned("alice", "alpha")]);
  if (desk) principals.set("desk", desk);
  else principals.delete("desk");
  await advance("5 seconds");
  expect(calls).toEqual(["acl alice", "acl "]);
});

test("a tenant that keeps adding people restarts kadmind twice a minute, and the last is added too", async () => {
  const { calls, write, advance } = await start([]);
  for (let count = 0; count < 60; count++) {
    await write({ _tag: "Create", after: owned(`p${count}`, "alpha") });
    await advance("5 seconds");
  }
  await advance("30 seconds");
  const acls = calls.filter((call) => call.startsWith("acl p"));
  expect(acls).toHaveLength(5 + 10);
  expect(acls.at(-1)).toContain("p59");
});
