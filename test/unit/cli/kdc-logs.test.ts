import { Effect, Stream } from "effect";
import { expect, test } from "vitest";
import { MAX_LINES, readLog } from "../../../src/cli/logins/read.ts";
import { reply, serve } from "../kube/server.ts";

const target = { namespace: "auth", pod: "krb-0", container: "kdc" };
const iso = (seconds: number) => new Date(seconds * 1000).toISOString();
const line = (seconds: number, name: string) =>
  `${iso(seconds)} Jan 01 00:00:00 krb-0 krb5kdc[7](info): AS_REQ (0 etypes {}) ::1: LOCKED_OUT: ${name}@R for krbtgt/R@R, revoked\n`;

/** Reads from second 100 at second 1000. A log that is undefined is one that the kubelet no longer has. */
async function read(logs: { present: string; previous?: string }, status?: object) {
  const { run, requests } = await serve((response, _, { url }) => {
    const query = new URLSearchParams(url.split("?")[1]);
    const log = query.has("previous") ? logs.previous : logs.present;
    if (log === undefined)
      return reply(response, 400, { message: "previous terminated container not found" });
    response.end(log.slice(0, Number(query.get("limitBytes") ?? Infinity)));
  });
  const log = await run(readLog({ ...target, status }, "R", 100_000, 1_000_000));
  return { from: log.from / 1000, clients: log.requests.map(({ client }) => client), requests };
}

test("a log is asked for within bounds, and says from when it is whole", async () => {
  const { from, requests } = await read({ present: line(500, "a") });
  expect([from, requests[0].url]).toEqual([
    500,
    expect.stringContaining(`sinceSeconds=900&tailLines=${MAX_LINES}`),
  ]);
  expect((await read({ present: line(50, "a") })).from).toBe(100);
});

test("the run before a restart is read too, if the kubelet has it", async () => {
  const status = {
    state: { running: { startedAt: iso(499) } },
    lastState: { terminated: { finishedAt: iso(490) } },
  };
  const present = line(500, "after");
  expect(await read({ present, previous: line(200, "before") }, status)).toMatchObject({
    from: 200,
    clients: ["before", "after"],
  });
  expect(await read({ present }, status)).toMatchObject({ from: 500, clients: ["after"] });
});

test("a carriage return in a name starts no line", async () => {
  const { clients } = await read({ present: line(500, `x\r${line(500, "forged").split("@")[0]}`) });
  expect(clients).toEqual([expect.stringMatching(/^x\\x0d/)]);
});

test.each([
  ["is cut off", (response) => response.write("a\n", () => response.destroy()), "aborted"],
  ["goes silent", (response) => response.write("a\n"), "no more of the answer within 1 s"],
])("a log that %s is an error, and not a short one", async (_, answer, cause) => {
  const { kube, run } = await serve(answer, { deadlineMs: 1000 });
  expect((await run(Effect.flip(Stream.runDrain(kube.logs(target))))).message).toContain(cause);
});
