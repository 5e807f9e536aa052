import { expect } from "vitest";
import type { Manifest } from "../support/api.ts";
import type { Client } from "../support/client.ts";
import { eventually } from "../support/eventually.ts";

// Each line of the log is `ok`, or a round's error. The folder has the keytab as it was at the start.
const LOOP = `set +e; rm -f /tmp/stop
kinit -c first -k -t krb5.keytab "$1" || exit
round() {
  kinit -k -t krb5.keytab "$1" && { [[ ! $2 ]] || kvno -q -k krb5.keytab "$2"; } &&
    { [[ ! $2 ]] || { cp first old && kvno -q -c old -k krb5.keytab "$2"; }; }
}
until [[ -e /tmp/stop ]]; do
  outcome=$(round "$@" 2>&1) && outcome=ok
  echo "\${outcome//$'\\n'/ }"
  sleep "$3"
done >/tmp/rounds`;

/**
 * Logs in over and over, with no second try. With `service`, each round also gets a ticket for that, once with the
 * new login and once with one from before the loop began.
 */
export async function startLogins(
  client: Client,
  secret: Manifest,
  principal: string,
  service = "",
  pause = 0.1,
) {
  await client.run("rm -f /tmp/rounds");
  const loop = client.run(LOOP, { secret, args: [principal, service, `${pause}`] });
  // A loop that dies early fails `stop`, and not whichever test happens to run.
  loop.catch(() => {});
  const rounds = async () => (await client.run("cat /tmp/rounds")).split("\n").slice(0, -1);
  const moreRounds = async () => {
    const { length } = await eventually(rounds);
    await eventually(async () => expect((await rounds()).length).toBeGreaterThan(length + 2));
  };
  await moreRounds();
  return {
    /** Gives the outcome of every round. */
    async stop() {
      await moreRounds().finally(() => client.run("touch /tmp/stop").then(() => loop));
      return rounds();
    },
  };
}

export const failuresIn = (rounds: string[]) => rounds.filter((outcome) => outcome !== "ok");
