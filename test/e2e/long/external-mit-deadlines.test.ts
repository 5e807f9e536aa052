import { Effect, Redacted } from "effect";
import { afterAll, beforeAll, expect, test } from "vitest";
import { eventually } from "../support/eventually.ts";
import { creation, failureOf, type MitClientPod, mitClientPod, PASSWORD } from "../support/mit-client.ts";
import { type MitSite, SITE_ACL, startMitSite } from "../support/mit-site.ts";

let site: MitSite;
let pod: MitClientPod;
beforeAll(async () => void (pod = await mitClientPod((site = await startMitSite()))));
afterAll(() => pod?.dispose());

const signal = (name: string) => site.sh(`kill -${name} "$(</site/kadmind.pid)"`);
const unreachable = (words: string) => ({
  reason: "KdcUnreachable",
  message: expect.stringContaining(words),
});

test("a kadmind that hangs fails a write and a new session in time, and the write is finished later", async () => {
  const { client } = await pod.connect();
  await signal("STOP");
  expect(await failureOf(client.write([creation("hung")]))).toMatchObject(
    unreachable("did not answer within 20s"),
  );
  await expect(pod.connect()).rejects.toMatchObject(unreachable("did not answer within 30s"));
  await signal("CONT");

  const { write } = await pod.connect();
  expect(await write(creation("hung"))).toMatchObject([{ result: { _tag: "Written" } }]);
  expect(await pod.testKdc.logsInByPassword("hung", PASSWORD)).toBe(true);
});

test("a session whose ticket ends fails, and never reads a principal as absent", async () => {
  await site.local(`addprinc -maxlife "10 seconds" -pw ${PASSWORD} brief`);
  await site.sh("sed -i '/^.libdefaults/a clockskew = 3' /site/conf");
  await site.setAcl([...SITE_ACL, "brief i"]);
  const { client } = await pod.connect({
    mit: { ...site.spec.mit, adminPrincipal: "brief" },
    credentials: { password: Redacted.make(PASSWORD) },
  });
  const read = Effect.map(client.read(["brief"]), (readings) => readings.get("brief")!._tag);
  const seen = new Set<string>();
  const error = await eventually(() => failureOf(Effect.tap(read, (tag) => seen.add(tag))));
  expect([error, [...seen]]).toMatchObject([unreachable("was lost"), ["Found"]]);
});
