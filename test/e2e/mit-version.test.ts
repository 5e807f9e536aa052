import { expect, test } from "vitest";
import { unknownMitImage } from "./support/cluster.ts";
import { waitWarning } from "./support/events.ts";
import { changeServer } from "./support/realm.ts";
import { createWorkbench } from "./support/workbench.ts";

test("an image of an unknown MIT version is reported until it is replaced, and the realm is served", async () => {
  const realm = await createWorkbench("mit-version", { image: await unknownMitImage() });
  const warning = /has MIT Kerberos 1\.99\.0, and this operator knows only 1\.21\./;
  expect(realm.server.status.warnings).toEqual([expect.stringMatching(warning)]);
  await waitWarning(realm.server, "UnknownKerberosVersion", warning);
  await realm.client.login(await realm.publish("app", ["svc"]), "svc");

  expect((await changeServer(realm.ns, "krb", { image: null })).status.warnings).toBeUndefined();
});
