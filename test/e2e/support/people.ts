import { expect } from "vitest";
import type { Manifest } from "./api.ts";
import { eventually } from "./eventually.ts";
import { GROUP, secretText } from "./manifests.ts";
import type { Workbench } from "./workbench.ts";

export const person = (name: string, more: object = {}) => ({ name, password: { type: "initial" }, ...more });

export const MUST_CHANGE = "You must change it now";
export const WRONG_PASSWORD = /Password incorrect|Preauthentication failed/;

/** Runs kpasswd, and throws with its words if the change is refused. */
export const kpasswd = ({ client }: Workbench, secret: Manifest, name: string, from: string, to: string) =>
  client.run('kpasswd "$1"', { secret, args: [name], stdin: `${from}\n${to}\n${to}\n` });

/** Replaces the first password, and gives the Secret once it notes that. */
export async function chooseOwnPassword(realm: Workbench, secret: Manifest, name: string, password: string) {
  // kadmind is restarted when a help desk gets the rights to a new person.
  await eventually(() => kpasswd(realm, secret, name, secretText(secret, name), password));
  return eventually(async () => {
    const noted = await realm.ns.get("Secret", secret.metadata.name);
    const record = JSON.parse(noted.metadata.annotations[`${GROUP}/record`].replace(/^1\.[^.]+\./, ""));
    expect(record.principals.find((one) => one.name === name).life.passwordChanged).toBe(true);
    return noted;
  });
}

/** The seconds from a ticket's start to its end and to its last renewal, and its flags. It is the last in the output. */
export function ticketIn(klist: string) {
  const [, start, end, details] = [...klist.matchAll(/^(\S+ \S+) {2}(\S+ \S+) {2}\S+\n\s+(.*)$/gm)].at(-1)!;
  const since = (time?: string) => (time ? (Date.parse(time) - Date.parse(start)) / 1000 : undefined);
  return {
    life: since(end),
    renewable: since(/renew until (\S+ [\d:]+)/.exec(details)?.[1]),
    flags: /Flags: (\w+)/.exec(details)![1],
  };
}
