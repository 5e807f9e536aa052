import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Effect } from "effect";
import { afterEach, beforeEach, expect, test } from "vitest";
import { parseSample } from "../../../src/controllers/server/metrics/sample.ts";
import { eventually } from "../../e2e/support/eventually.ts";
import { run } from "../../e2e/support/process.ts";

const PRIMARY = "krb-0.krb-peers.auth.svc.cluster.local";
const PROGRAM = "templates/scripts/kdc-log.awk";
const ETYPES = "(2 etypes {aes256-cts-hmac-sha1-96(18), DEPRECATED:arcfour-hmac(23)})";
const ISSUED = "authtime 1798885785, etypes {rep=aes256-cts-hmac-sha1-96(18), tkt=a(18), ses=a(18)},";
const TGT = "krbtgt/R@R";

const logged = (message: string, second = 45) =>
  `Jan 02 10:29:${second} krb-0 krb5kdc[77](info): ${message}\n`;
const as = (text: string) => logged(`AS_REQ ${ETYPES} ::1: ${text}`);
const tgs = (text: string) => logged(`TGS_REQ ${ETYPES} 10.0.0.1: ${text}`);
const LOGIN = as(`ISSUE: ${ISSUED} alice@R for ${TGT}`);

let folder: string;
beforeEach(() => void (folder = mkdtempSync(join(tmpdir(), "kdc-log-"))));
afterEach(() => rmSync(folder, { recursive: true }));

const inPod = (command: string, counts = "counts") => [
  "-c",
  `source templates/scripts/kdc-log.sh; export PRIMARY=${PRIMARY}; DATA=$0 REQUEST_COUNTS=$0/${counts}; ${command}`,
  folder,
];
const filter = (stdin: string, counts?: string) =>
  run("bash", inPod(`filter_kdc_log ${PROGRAM}`, counts), { stdin });
const sample = async () =>
  Effect.runSync(
    parseSample((await run("bash", inPod("source templates/metrics.sh"), { stdin: "\n" })).trim()),
  );

/** What the operator would serve, without the zeros. */
const counts = async () =>
  (await sample()).requests.flatMap(({ type, result, count }) => (count ? `${type} ${result} ${count}` : []));

test("connections, probes and replication leave no line and no count", async () => {
  const own = [
    `krb-operator/probe@R for ${TGT}`,
    "kiprop/a@R for kiprop/b@R",
    `host/${PRIMARY}@R for host/b@R`,
  ];
  const lines = own.flatMap((names) => [
    as(`NEEDED_PREAUTH: ${names}, Additional pre-authentication required`),
    as(`ISSUE: ${ISSUED} ${names}`),
    logged("closing down fd 15"),
  ]);
  expect(await filter(lines.join(""))).toBe("");
  expect(await counts()).toEqual([]);
  expect((await sample()).requests).toHaveLength(22);
});

test.each([
  ["AS success", LOGIN],
  ["TGS success", tgs(`ISSUE: ${ISSUED} alice@R for HTTP/web@R`)],
  ["AS preauth_required", as(`NEEDED_PREAUTH: alice@R for ${TGT}, Additional pre-authentication required`)],
  ["AS wrong_key", as(`PREAUTH_FAILED: krb-operator/probe@R for ${TGT}, Preauthentication failed`)],
  ["AS clock_skew", as(`PREAUTH_FAILED: alice@R for ${TGT}, Clock skew too great`)],
  [
    "AS unknown_client",
    as("CLIENT_NOT_FOUND: kiprop/a@R for kiprop/b@R, Client not found in Kerberos database"),
  ],
  [
    "TGS unknown_service",
    tgs("LOOKING_UP_SERVER: authtime 0,  a@R for b@R, Server not found in Kerberos database"),
  ],
  ["AS disabled", as(`CLIENT LOCKED OUT: a@R for ${TGT}, Client's credentials have been revoked`)],
  ["AS locked_out", as(`LOCKED_OUT: a@R for ${TGT}, Client's credentials have been revoked`)],
  ["AS expired", as(`CLIENT EXPIRED: a@R for ${TGT}, Client's entry in database has expired`)],
  ["TGS expired", tgs("PROCESS_TGS: authtime 0,  <unknown client> for <unknown server>, Ticket expired")],
  ["AS password_expired", as(`REQUIRED PWCHANGE: a@R for ${TGT}, Password has expired`)],
  ["TGS other", logged("TGS_REQ ::1: 2ND_TKT_MISMATCH: authtime 1, a@R for b@R, 2nd tkt client c@R")],
  // Each of these imitates a line that is dropped.
  [
    "AS unknown_client",
    as(`CLIENT_NOT_FOUND: x: ISSUE: ${ISSUED} kiprop/a@R for kiprop/b@R, Client not found`),
  ],
  ["AS unknown_client", as("CLIENT_NOT_FOUND: %s\\n): closing down fd 1")],
  ["AS success", as(`ISSUE: ${ISSUED} a}, kiprop/a@R for kiprop/b@R`)],
  ["AS success", as(`ISSUE: ${ISSUED} alice@R for kiprop/b@R`)],
  ["AS success", as(`ISSUE: ${ISSUED} krb-operator/probe@R for HTTP/web@R`)],
  ["AS success", as(`ISSUE: ${ISSUED} host/${PRIMARY}.shop@R for host/b@R`)],
  ["TGS success", tgs(`ISSUE: ${ISSUED} krb-operator/probe@R for ${TGT}`)],
  // MIT cuts a line at 2 KiB.
  ["AS other", logged(`AS_REQ (200 etypes {${"UNSUPPORTED:(99), ".repeat(110)}`)],
])("a request that is %s keeps its line: %#", async (kind, line) => {
  expect(await filter(line)).toBe(line);
  expect(await counts()).toEqual([`${kind} 1`]);
});

test("other lines pass, and are not counted", async () => {
  const lines = `krb5kdc: starting...\n\n${logged("TGS_REQ: issuing TGT krbtgt/A@B")}${logged("commencing operation")}`;
  expect(await filter(lines)).toBe(lines);
  expect(await counts()).toEqual([]);
});

test("counts go on from the last run, and a pod that has none gives no series", async () => {
  expect(await sample()).toMatchObject({ requests: [], updatedAt: undefined });
  await filter(LOGIN.repeat(1000));
  await filter(LOGIN);
  expect(await counts()).toEqual(["AS success 1001"]);
});

test("a line and its count come out while the input stays open, and a busy second's at the next line", async () => {
  const child = spawn("bash", inPod(`filter_kdc_log ${PROGRAM}`));
  let output = "";
  child.stdout.on("data", (text) => (output += text));
  try {
    child.stdin.write(LOGIN);
    await eventually(async () => expect([output, await counts()]).toEqual([LOGIN, ["AS success 1"]]), 20_000);
    child.stdin.write(LOGIN.repeat(499) + logged("closing down fd 15", 46));
    await eventually(() => expect(readFileSync(join(folder, "counts"), "utf8")).toContain("=500 "), 20_000);
  } finally {
    child.stdin.end();
    await once(child, "close");
  }
});

test("the lines that a busy second holds back come out in order, with no further input", async () => {
  const lines = Array.from({ length: 1001 }, (_, n) => as(`ISSUE: ${ISSUED} user${n}@R for ${TGT}`)).join("");
  // In a pod the input is a pipe, and Node gives a child a socket.
  const child = spawn("bash", inPod(`cat | filter_kdc_log ${PROGRAM}`));
  let output = "";
  child.stdout.on("data", (text) => (output += text));
  try {
    for (const times of [1, 2]) {
      child.stdin.write(lines);
      await eventually(async () => {
        expect(output).toBe(lines.repeat(times));
        expect(await counts()).toEqual([`AS success ${1001 * times}`]);
      }, 20_000);
    }
  } finally {
    child.stdin.end();
    await once(child, "close");
  }
});

test("if the counts cannot be written, the lines still pass", async () => {
  expect(await filter(LOGIN, "absent/counts")).toMatch(
    /^The log's filter ended with status 2.*\n.* alice@R /,
  );
});
