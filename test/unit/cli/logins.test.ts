import { Effect } from "effect";
import { describe, expect, test } from "vitest";
import { asLogged, parseLogLine } from "../../../src/cli/logins/log-line.ts";
import { oldKeyOf } from "../../../src/cli/logins/old-key.ts";
import { podOf, restartNoteOf } from "../../../src/cli/logins/pods.ts";
import { isNoise, seriesOf } from "../../../src/cli/logins/series.ts";
import { linesOf } from "../../../src/cli/logins/text.ts";
import { Kube } from "../../../src/kube/kube.ts";
import { GROUP } from "../../e2e/support/manifests.ts";
import { apiError } from "../runtime/fake-api.ts";

const iso = (seconds: number) => new Date(seconds * 1000).toISOString();
const read = (text: string, kind = "AS") =>
  parseLogLine(
    `2030-01-02T10:30:04.064101991Z Jan 02 10:30:04 krb-0 krb5kdc[72](info): ${kind}_REQ (1 etypes {aes256-cts-hmac-sha1-96(18)}) fd00::5: ${text}`,
    "krb-0",
    "R",
  );

describe("a line", () => {
  test.each([
    ["AS", "PREAUTH_FAILED: a@R for krbtgt/R@R, Clock skew too great", { outcome: "ClockSkew", client: "a" }],
    [
      "AS",
      "ISSUE: authtime 1, etypes {rep=x(18), ses=x(18)}, a for b@R for c, d@R",
      { client: "a for b", service: "c, d" },
    ],
    ["TGS", "ISSUE: authtime 1, etypes {rep=x(18)}, a@FAR for b@R", { outcome: "Ticket", client: "a@FAR" }],
    [
      "TGS",
      "PROCESS_TGS: authtime 0,  <unknown client> for b@R, Ticket expired",
      { outcome: "TicketExpired", client: undefined },
    ],
    [
      "TGS",
      "NEW_STEP: authtime 0,  a@R for b@R, It broke",
      { outcome: "Other", words: "NEW_STEP: It broke" },
    ],
  ])("%s %s", (kind, text, request) =>
    expect(read(text, kind)).toMatchObject({ address: "fd00::5", ...request }),
  );

  test.each([
    "a@R for x for krbtgt/R@R for x",
    "a@R, x for krbtgt/R@R, x",
    `a@R for x for ${"s".repeat(124)}...`,
    "ISSUE: authtime 1, etypes {}, a@R for krbtgt/R@R",
    "authtime 1, a@R for krbtgt/R@R",
  ])("with the chosen names %s is not about a", (names) => {
    const { outcome, client } = read(`CLIENT_NOT_FOUND: ${names}, Client not found in Kerberos database`);
    expect([outcome, client === "a"]).toEqual(["UnknownPrincipal", false]);
  });

  test("has a long name as MIT cuts it", () =>
    expect(read(`LOCKED_OUT: ${"n".repeat(124)}... for krbtgt/R@R, revoked`).client).toBe(
      asLogged("n".repeat(200), "R"),
    ));
});

test("only what succeeds for probes and replicas is noise", () => {
  const noise = (client: string, outcome = "Login") => isNoise({ client, outcome }, "krb-peers.auth");
  const own = ["krb-operator/probe", "kiprop/x", "host/krb-0.krb-peers.auth.svc.cluster.local"];
  expect([...own, "host/web"].map((name) => noise(name))).toEqual([true, true, true, false]);
  expect(noise(own[0], "WrongKey")).toBe(false);
});

test.each([
  ["that is answered at another KDC", "0 Challenge, 1 Login", 0],
  ["that a person answers slowly", "0 Challenge, 60 Login", 0],
  ["that was sent to two KDCs", "0 Challenge, 1 Challenge, 1 Login", 0],
  ["that may yet be answered", "999 Challenge", 0],
  ["that nobody answers", "0 Challenge, 10 Challenge", 2],
  ["before a later login", "0 Challenge, 10 Challenge, 10 Login", 1],
])("a challenge %s", (_, script, count) => {
  const requests = script.split(", ").map((step, at) => {
    const [seconds, outcome] = step.split(" ");
    return {
      time: Number(seconds) * 1000,
      outcome,
      kdc: `krb-${at}`,
      client: "a",
      service: "krbtgt/R",
      address: "x",
    };
  });
  expect(seriesOf(requests, 1_000_000).find(({ outcome }) => outcome === "Unanswered")?.count ?? 0).toBe(
    count,
  );
});

const pod = (start: number, status = {}, spec = {}) => ({
  metadata: { namespace: "shop", name: "web-1" },
  spec,
  status: { startTime: iso(start), podIPs: [{ ip: "x" }], ...status },
});

test("an address is a pod's only while that pod ran, and never on its node's network", () => {
  const ended = {
    phase: "Succeeded",
    containerStatuses: [{ state: { terminated: { finishedAt: iso(20) } } }],
  };
  const pods = [pod(10, ended), pod(30), pod(0, {}, { hostNetwork: true })];
  const at = (seconds: number) => pods.indexOf(podOf(pods, { address: "x", last: seconds * 1000 }));
  expect([5, 15, 25, 35].map(at)).toEqual([-1, 0, -1, 1]);
});

describe("an old key", () => {
  const series = { outcome: "WrongKey", first: 200_000, last: 300_000 };
  const entry = { key: { version: 5 }, state: { source: "random", retiring: [[3, 0]] } };
  test.each([
    ["probable", "in a pod that is older than the key", {}, {}, pod(50)],
    ["possible", "in a younger pod", {}, {}, pod(150)],
    ["possible", "at an address of no pod", {}, {}, undefined],
    ["possible", "if it failed before the change too", { first: 60_000 }, {}, pod(50)],
    [undefined, "for a hand-made principal at an address of no pod", {}, { state: undefined }, undefined],
    [undefined, "before the change", { first: 60_000, last: 70_000 }, {}, pod(50)],
    [undefined, "for a first key", {}, { key: { version: 1 } }, pod(50)],
    [undefined, "for a person", {}, { state: { source: "initial" } }, pod(50)],
    [undefined, "for another failure", { outcome: "ClockSkew" }, {}, pod(50)],
  ])("is %s %s", (certainty, _, failure, principal, from) => {
    const found = oldKeyOf({ ...series, ...failure }, { ...entry, ...principal }, 100_000, from);
    expect([found?.certainty, found?.version]).toEqual([certainty, certainty && 3]);
  });

  const labels = { [`${GROUP}/restart`]: "shop" };
  const noted = (rolling?: string) => ({
    [`${GROUP}/pod-keys`]: JSON.stringify({ v: 1, uid: "u", secret: "shop", serial: 1, rolling, keys: {} }),
  });
  test.each([
    ["so nothing restarts it", Effect.succeed({ metadata: {} })],
    ["has not replaced this pod yet", Effect.succeed({ metadata: { labels, annotations: noted("new") } })],
    ["no restart is under way", Effect.succeed({ metadata: { labels, annotations: noted() } })],
    ["is unknown", apiError(403, "Forbidden", "get")],
  ])("comes with its workload: %s", (words, answer) => {
    const metadata = { ownerReferences: [{ controller: true, kind: "ReplicaSet", name: "my-web-5d4f" }] };
    const note = Effect.runSync(
      Effect.provideService(restartNoteOf({ metadata }), Kube, { get: () => answer }),
    );
    expect(note).toMatch(new RegExp(`Deployment my-web .*${words}`));
  });
});

test("made-up names do not push a real principal off the screen, and many pods share a row", () => {
  const base = { count: 1, lastTime: iso(0), address: "x" };
  const failures = [
    ...Array.from({ length: 50 }, (_, at) => ({
      ...base,
      count: 9,
      principal: `guess-${at}`,
      reason: "UnknownPrincipal",
      message: "unknown",
    })),
    ...["a", "b", "c"].map((pod) => ({ ...base, principal: "web", pod, message: "wrong key" })),
  ];
  const kdcs = [
    { name: "krb-0", from: "T" },
    { name: "krb-replica-0", problem: "gone" },
  ];
  const lines = linesOf(
    { kdcs, totals: { failures: 453, logins: 0, tickets: 1 }, failures, logins: [] },
    5000,
  );
  expect([lines[0], lines[3].split(/ {2,}/), lines.at(-1)]).toEqual([
    "453 failures, 0 logins and 1 service ticket at 1 of 2 KDCs since T.",
    ["web", "-", "3", "5s ago", "a and 2 more", "wrong key"],
    "And 31 more, which -o json has.",
  ]);
});
