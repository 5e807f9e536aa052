import { expect } from "vitest";
import type { Client } from "../support/client.ts";
import { eventually } from "../support/eventually.ts";

// Each line is the time in seconds, and the outcome: `ok`, `retried`, or the error of the second try.
const LOOP = `export KRB5_CONFIG=/krb/krb5.conf
round() {
  kinit -k -t /example/cluster.keytab client1 &&
    kinit -k -t /krb/krb5.keytab alice &&
    kvno -q -k /krb/krb5.keytab HTTP/web
}
until [[ -e /tmp/stop ]]; do
  if round 2>/dev/null; then outcome=ok; elif outcome=$(round 2>&1); then outcome=retried; fi
  echo "$EPOCHREALTIME \${outcome//$'\\n'/ }"
  sleep 0.1
done >/tmp/rounds`;

/** Logs in and accepts a service ticket over and over, with the keytabs that are mounted at /krb and /example. */
export async function startTraffic(client: Client) {
  const loop = client.run(LOOP);
  // A loop that dies early fails `stop`, and not whichever test happens to run.
  loop.catch(() => {});
  const lines = async () => (await client.run("cat /tmp/rounds")).split("\n").slice(0, -1);
  const tenMoreRounds = async () => {
    const { length } = await eventually(lines);
    await eventually(async () => expect((await lines()).length).toBeGreaterThan(length + 10));
  };
  await tenMoreRounds();

  return {
    /** Gives every round. It fails unless the loop was still running. */
    async stop() {
      await tenMoreRounds().finally(() => client.run("touch /tmp/stop").then(() => loop));
      return (await lines()).map((line) => ({ time: parseFloat(line), outcome: line.replace(/^\S+ /, "") }));
    },
  };
}
