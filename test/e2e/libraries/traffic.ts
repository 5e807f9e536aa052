import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "vitest";
import { eventually, Hopeless } from "../support/eventually.ts";
import type { Container } from "../support/exec.ts";
import { CLIENT, startClients, startServices } from "./programs.ts";

export const KEYTAB = "/krb/krb5.keytab";
const PAUSE_MS = 100;

export interface TrafficOptions {
  /** One for each client. Without them, all are CLIENT. */
  principals?: string[];
  /** What a client logs in with, each only after the one before was refused. */
  keytabs?: string[];
  /** A client whose login fails counts that, and ends its round. */
  hasLoginGap?: boolean;
}

/**
 * Each client logs in with the mounted Secret and presents a ticket to each service, over and over. A round that
 * fails is tried again at once, and a second failure ends the traffic.
 */
export async function startTraffic(
  pod: Container,
  { principals, keytabs = [KEYTAB], hasLoginGap }: TrafficOptions = {},
) {
  const [clients, services] = await Promise.all([startClients(pod), startServices(pod)]);
  const tallies = clients.map((client, at) => ({
    client,
    principal: principals?.[at] ?? CLIENT,
    rounds: 0,
    refusedLogins: 0,
    firstFailures: [] as string[],
  }));
  type Tally = (typeof tallies)[number];
  const secondFailures: string[] = [];
  let stopped = false;
  const isRunning = () => !stopped && secondFailures.length === 0;

  const logIn = (tally: Tally, [keytab, ...others] = keytabs): Promise<unknown> =>
    tally.client.login(keytab!, tally.principal).catch((error) => {
      tally.refusedLogins++;
      return others.length > 0 ? logIn(tally, others) : Promise.reject(error);
    });

  async function round(tally: Tally) {
    try {
      await logIn(tally);
    } catch (error) {
      if (hasLoginGap) return;
      throw error;
    }
    for (const service of services)
      expect(await service.accept(KEYTAB, await tally.client.token())).toBe(tally.principal);
    tally.rounds++;
  }

  const loops = tallies.map(async (tally) => {
    while (isRunning()) {
      await round(tally).catch(async (first: Error) => {
        tally.firstFailures.push(first.message);
        await round(tally).catch((second: Error) => {
          secondFailures.push(`${tally.client.name} failed twice: ${first.message}; then ${second.message}`);
        });
      });
      await sleep(PAUSE_MS);
    }
  });

  return {
    tallies,
    secondFailures,

    /** Waits until every client has finished ten more rounds. */
    async tenMoreRounds() {
      const goals = tallies.map(({ rounds }) => rounds + 10);
      await eventually(() => {
        if (secondFailures.length > 0) throw new Hopeless(secondFailures.join("\n"));
        tallies.forEach(({ client, rounds }, index) =>
          expect(rounds, client.name).toBeGreaterThanOrEqual(goals[index]!),
        );
      });
    },

    async stop() {
      stopped = true;
      await Promise.all(loops);
    },

    report: (title: string) =>
      tallies
        .flatMap(({ client, rounds, refusedLogins, firstFailures }) => [
          `${title}, ${client.name}: ${rounds} rounds, ${refusedLogins} refused logins, ${firstFailures.length} first failures`,
          ...firstFailures.map((message) => `  ${message}`),
        ])
        .join("\n"),
  };
}

export type Traffic = Awaited<ReturnType<typeof startTraffic>>;

// gokrb5 takes two tokens with the same name and time for a replay.
const SAME_MICROSECOND = /^accept by gokrb5: .*KRB_AP_ERR_REPEAT/;

/** Only a login that one of so many switches interrupts may need a second try. No service may refuse a ticket for its key. */
export function expectOnlyInterruptedLogins({ tallies, secondFailures }: Traffic, switches: number) {
  expect(secondFailures).toEqual([]);
  for (const { firstFailures } of tallies) {
    const failures = firstFailures.filter((message) => !SAME_MICROSECOND.test(message));
    expect(failures.filter((message) => !message.startsWith("login by "))).toEqual([]);
    expect(failures.length).toBeLessThanOrEqual(switches);
  }
}
