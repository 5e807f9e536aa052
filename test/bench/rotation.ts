import { match } from "node:assert";
import type { Manifest } from "../e2e/support/api.ts";
import { kadminLocal } from "../e2e/support/exec.ts";
import { request } from "../e2e/support/http.ts";
import { inParallel, range, timed } from "./measure.ts";
import { ROTATE } from "./readiness.ts";
import type { Size } from "./sizes.ts";
import { type Stage, WIDTH } from "./stage.ts";
import { whileEditing } from "./throughput.ts";

const annotate = (stage: Stage, n: number, text: string) =>
  stage.homeOf(n).patch("Principals", `large-${n}`, { metadata: { annotations: { [ROTATE]: text } } });

/** Only what `readiness` needs, so that the client's own garbage collection stays out of the edits' times. */
const identityOf = ({ metadata: { name, namespace, uid, generation, annotations } }: Manifest) => ({
  metadata: { name, namespace, uid, generation, annotations },
});

/** Requests a rotation of every object, as `rotate --all` does. Gives the time until the KDC has switched all keys. */
export const rotateAll = (stage: Stage, size: Size) =>
  timed(async () => {
    const objects: Manifest[] = [];
    await inParallel(range(size.large), WIDTH, async (n) =>
      objects.push(identityOf(await annotate(stage, n, "by the operator"))),
    );
    await stage.readiness.all(objects);
  });

/** A rotation that was skipped would be handled and Ready too. */
export async function verifyRotated({ ns }: Stage, size: Size) {
  const server = await ns.get("KrbServer", "krb");
  for (const name of ["large-0", `large-${size.large - 1}`])
    match(await kadminLocal(server, `getprinc ${name}`), /^Key: vno 2,/m);
}

/**
 * The fewest writes that a rotation takes, from a bare client while the operator is stopped: the request, and the
 * Secret and the status once for the staged key and once for the switch.
 */
export async function replayRotation(stage: Stage, size: Size) {
  const text = "by the bare client";
  const secrets: Manifest[] = [];
  await inParallel(range(size.large), WIDTH, async (n) => {
    secrets[n] = await stage.homeOf(n).get("Secret", `large-${n}`);
    delete secrets[n].metadata.managedFields;
  });

  const step = async (n: number, rotation: object) => {
    const [ns, secret] = [stage.homeOf(n), secrets[n]];
    const keytab = Buffer.from(secret.data["krb5.keytab"], "base64").reverse().toString("base64");
    const body = { ...secret, data: { ...secret.data, "krb5.keytab": keytab } };
    const { metadata } = await request("PUT", await ns.path("Secret", `large-${n}`), body);
    secrets[n] = { ...body, metadata: { ...body.metadata, resourceVersion: metadata.resourceVersion } };
    return ns.patch("Principals", `large-${n}/status`, { status: { rotation } });
  };
  const time = timed(async () => {
    const objects: Manifest[] = [];
    await inParallel(range(size.large), WIDTH, async (n) => {
      await annotate(stage, n, text);
      await step(n, { phase: "Staged", lastHandledRotate: text, message: "The next key is published." });
      objects.push(identityOf(await step(n, { phase: "Idle", message: null })));
    });
    await stage.readiness.all(objects);
  });
  return whileEditing(stage, time, 1000, stage.bareEdit);
}
