import { expect, test } from "vitest";
import { outcomeOf } from "../../../src/backends/external/kinit.ts";
import { startExternal } from "../support/external.ts";
import { RESYNC } from "../support/operator.ts";

test("each new keytab logs in once before its object is Ready, however many objects share it", async () => {
  const { ask, annotate, kdc, advance } = await startExternal("activeDirectory");
  for (const object of ["team/a", "team/b"]) await ask(object, ["svc", { name: "off", disabled: true }]);
  await advance("2 minutes");
  expect(kdc.logins).toEqual(["svc"]);
  await annotate("team/a", "rekey", "1");
  expect(kdc.logins).toEqual(["svc", "svc"]);
});

test.for([
  ["mit", 1],
  ["activeDirectory", 3],
] as const)(
  "in a KDC of the kind %s, three keys that are made together take %d logins",
  async ([kind, count]) => {
    const { ask, kdc, advance } = await startExternal(kind);
    await ask("team/app", ["a", "b", "c"]);
    expect(kdc.logins.length).toBe(count);
    await advance("1 second");
    await ask("team/later", ["d"]);
    expect(kdc.logins.slice(count)).toEqual(["d"]);
  },
);

test("on an MIT KDC a login that fails stands for no other", async () => {
  const { ask, kdc, status } = await startExternal("mit");
  kdc.loginOutcome = { _tag: "UnknownName", words: "not found" };
  await ask("team/app", ["a", "b", "c"]);
  expect([kdc.logins.length, status("team/app").problems.length]).toEqual([3, 3]);
});

test.for([
  ["UnknownName", "NotReplicated", "Reconciling"],
  ["Unreachable", "KdcUnreachable", "Reconciling"],
  ["NotTried", "ServerNotReady", "Reconciling"],
  ["ClockSkew", "ClockSkew", "Stalled"],
  ["Refused", "KdcRefused", "Stalled"],
] as const)(
  "a login that ends in %s gives %s until it works, and the Secret is written",
  async ([_tag, expected, state]) => {
    const { ask, kdc, advance, reason, status, data } = await startExternal("mit");
    kdc.loginOutcome = { _tag, words: "its own words" };
    await ask("team/app", ["svc"]);
    const published = data("team/app");
    expect([reason("team/app"), status("team/app").error]).toEqual([
      expected,
      expect.stringContaining("its own words"),
    ]);
    expect(status("team/app").conditions).toContainEqual(
      expect.objectContaining({ type: state, status: "True" }),
    );
    kdc.loginOutcome = undefined;
    await advance(RESYNC);
    expect([reason("team/app"), data("team/app")]).toEqual(["Published", published]);
  },
);

test("a key that the KDC calls wrong is tried after a minute, and then each hour", async () => {
  const { ask, kdc, advance, reason } = await startExternal("activeDirectory");
  kdc.loginOutcome = { _tag: "WrongKey", words: "Preauthentication failed" };
  await ask("team/app", ["svc"]);
  await advance("59 seconds");
  expect([reason("team/app"), kdc.logins.length]).toEqual(["KdcRefused", 1]);
  await advance("59 minutes");
  expect(kdc.logins.length).toBe(2);
  await advance("3 minutes");
  expect(kdc.logins.length).toBe(3);
});

test("while no KDC answers, one login stands for an object's others", async () => {
  const { ask, kdc, status } = await startExternal("mit");
  kdc.loginOutcome = { _tag: "Unreachable", words: "no answer" };
  await ask("team/app", ["a", "b", "c"]);
  expect([kdc.logins.length, status("team/app").problems.length]).toEqual([1, 3]);
});

test.for([
  ["0 \n", "Passed"],
  ["124 \n", "Unreachable"],
  ["1 kinit: Cannot contact any KDC for realm 'A' while getting initial credentials\n", "Unreachable"],
  ["1 kinit: Client 'a@A' not found in Kerberos database while getting initial credentials\n", "UnknownName"],
  ["1 kinit: Preauthentication failed while getting initial credentials\n", "WrongKey"],
  ["1 kinit: Clock skew too great while getting initial credentials\n", "ClockSkew"],
  ["1 kinit: Client's credentials have been revoked while getting initial credentials\n", "Refused"],
])("kinit's answer %j is %s", ([answer, tag]) => expect(outcomeOf(answer)._tag).toBe(tag));
