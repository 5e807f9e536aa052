import { expect, test } from "vitest";
import { startWorkbench } from "../support/workbench.ts";

/** Edits the Secret `app` whenever the edit is undone, as a policy engine would. Returns the number of edits. */
async function insist(
  { ns, advance },
  edit: object,
  isInPlace: (stored: any) => boolean,
  eachSecond = () => {},
) {
  let edits = 0;
  for (let second = 0; second < 4; second++) {
    for (; !isInPlace(ns.get("Secret", "app")) && edits < 100; edits++) await ns.patch("Secret", "app", edit);
    await advance("1 second");
    eachSecond();
  }
  return edits;
}

test("a tool that keeps overwriting a Secret's data is reported and not fought, and the Secret is repaired once it stops", async () => {
  const realm = await startWorkbench();
  const { ns, advance } = realm;
  const before = await ns.publish("app", ["app"]);
  const edits = await insist(
    realm,
    { data: { "krb5.conf": "eA==" } },
    ({ data }) => data["krb5.conf"] === "eA==",
    () => expect(ns.expectReason("app", "FieldConflict").error).toContain("data.krb5.conf of Secret app"),
  );
  expect(edits).toBeLessThanOrEqual(6);
  await advance("1 minute");
  expect(ns.get("Secret", "app").data).toEqual(before.data);
  ns.expectReady("app");
});

test("a tool that keeps overwriting a label is reported, and the object stays Ready", async () => {
  const realm = await startWorkbench();
  const { ns, messagesOf } = realm;
  await ns.publish("app", ["app"]);
  const before = ns.status("app");
  await insist(
    realm,
    { metadata: { labels: { app: "theirs" } } },
    ({ metadata }) => metadata.labels.app === "theirs",
  );
  expect(messagesOf("Warning", "app", "FieldConflict")).toContainEqual(
    expect.stringMatching(/metadata.labels.app/),
  );
  expect(ns.status("app")).toEqual(before);
});
