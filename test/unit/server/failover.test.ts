import { expect, test } from "vitest";
import { afterMs, decideFailover, whilePaused } from "../../../src/controllers/server/failover/decide.ts";
import { timestamp } from "../../../src/runtime/conditions.ts";

const AFTER = 60_000;
const DOWN = 1_000_000;

const kdc = (
  name: string,
  node: string | undefined,
  { ready = true, since = 0, uid = name, claim = {} as object } = {},
): any => ({
  name,
  pod: {
    metadata: { name, uid },
    spec: { nodeName: node },
    status: {
      conditions: [{ type: "Ready", status: ready ? "True" : "False", lastTransitionTime: timestamp(since) }],
    },
  },
  pvc: { metadata: { uid: `claim-${uid}`, ...claim } },
});

const witness = (name: string, node: string, serial = 1, since = 0) => ({
  kdc: kdc(name, node, { since }),
  reachesPrimary: false,
  freshness: { epoch: 1, serial },
  updatedAt: serial * 1000,
});

function decide(now: number, { status = {}, primary = kdc("krb-0", "a"), ...found }: any = {}) {
  const observation = {
    state: "Down",
    since: DOWN,
    wasNeverUp: false,
    at: now,
    witnesses: [witness("one", "b")],
    ...found,
  };
  return decideFailover({ after: AFTER, status, primary, observation, now });
}

const begun = decide(DOWN + AFTER);

test("a primary is replaced once it has been down for failover.after, and its successor stays off its node", () => {
  expect(decide(DOWN + AFTER - 1)).toEqual({
    downSince: timestamp(DOWN),
    message: expect.stringContaining(timestamp(DOWN + AFTER)),
  });
  expect(begun).toMatchObject({
    replacing: { podUid: "krb-0", claimUid: "claim-krb-0" },
    avoidedNode: "a",
    unproven: true,
  });
  expect(decide(DOWN + AFTER, { witnesses: [witness("one", "a")] }).avoidedNode).toBeUndefined();
  expect([afterMs({ after: "1s" }), afterMs({ after: "2m" })]).toEqual([10_000, 120_000]);
});

test("the event names the freshest replica, and the time of its last change", () => {
  const witnesses = [witness("one", "b", 4), witness("two", "c", 5)];
  expect(decide(DOWN + AFTER, { witnesses }).message).toContain(
    "from two, whose last change is of 1970-01-01T00:00:05Z",
  );
});

test.for([
  ["no replica is ready", { witnesses: [] }],
  [
    "the replica has only just started, as the whole cluster has",
    { witnesses: [witness("one", "b", 1, DOWN + 10 * AFTER - 5000)] },
  ],
  ["only the operator cannot reach it", { state: "Unknown" }],
  ["it has not been looked at since the time ran out", { at: DOWN + AFTER - 1 }],
  ["its predecessor was replaced, and it has not proved itself", { status: { unproven: true } }],
] as const)("a primary stays when %s", ([, input]) => {
  expect(decide(DOWN + 10 * AFTER, input).replacing).toBeUndefined();
});

test("the wait outlasts a restart of the operator, but not a return of the primary", () => {
  const restarted = { status: { downSince: timestamp(DOWN) }, since: DOWN + AFTER };
  expect(decide(DOWN + AFTER, { ...restarted, wasNeverUp: true }).replacing).toBeDefined();
  expect(decide(DOWN + AFTER, restarted).replacing).toBeUndefined();
  const primary = kdc("krb-0", "a", { ready: false, since: DOWN + AFTER - 2000 });
  expect(decide(DOWN + AFTER, { ...restarted, wasNeverUp: true, primary }).replacing).toBeUndefined();
});

test("a pause starts the wait again, and calls off a failover that has deleted nothing", () => {
  expect([decide(DOWN), begun].map((status) => whilePaused(status, kdc("krb-0", "a")))).toEqual([{}, {}]);
  expect(whilePaused(begun, kdc("krb-0", "b", { uid: "next" }))).toBe(begun);
});

test("a failover is called off if the primary returns or the replicas go before anything is deleted", () => {
  const later = (input: object) => decide(DOWN + 2 * AFTER, { status: begun, ...input }).replacing;
  expect([later({ state: "Up" }), later({ witnesses: [] })]).toEqual([undefined, undefined]);
  const deleted = kdc("krb-0", "a", { claim: { deletionTimestamp: "now" } });
  expect([later({}), later({ state: "Up", primary: deleted })]).toEqual([begun.replacing, begun.replacing]);
});

test("the next failover is possible once the successor has run for failover.after", () => {
  const up = { state: "Up", since: DOWN + 2 * AFTER, primary: kdc("krb-0", "b", { uid: "next" }) };
  const seeded = decide(up.since, { ...up, status: begun });
  expect(seeded).toEqual({ lastTime: begun.lastTime, avoidedNode: "a", unproven: true });
  expect(
    [AFTER - 1, AFTER].map((time) => decide(up.since + time, { ...up, status: seeded }).unproven),
  ).toEqual([true, undefined]);
});

test("the old node is allowed again after two minutes, but no running pod is replaced for that", () => {
  const avoided = (time: number, node?: string) =>
    decide(DOWN + AFTER + time, { status: begun, primary: kdc("krb-0", node, { uid: "next", ready: false }) })
      .avoidedNode;
  expect([avoided(119_000), avoided(120_000), avoided(120_000, "b")]).toEqual(["a", undefined, "a"]);
});
