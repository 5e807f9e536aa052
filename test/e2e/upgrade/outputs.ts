import { expect } from "vitest";
import { tryCli } from "../support/cli.ts";
import type { Namespace } from "../support/namespace.ts";
import { leaderPod, operatorEndpoint } from "../support/operator.ts";
import { jsonFacts, metricFacts } from "../support/surface.ts";

export const commandFacts = (command: string, output: string) => jsonFacts(JSON.parse(output), `${command} `);

/** The JSON paths and the exit codes of the commands that change nothing. Without a release, the current ones. */
export async function readerFacts(ns: Namespace, release?: string): Promise<string[]> {
  const commands = [["status"], ["check", "my-krb1", "troubled", "mismatched"], ["keytab", "cluster-keytab"]];
  const facts = commands.map(async (args) => {
    const { code, stdout, stderr } = await tryCli([...args, "-n", ns.name, "-o", "json"], { release });
    expect(stdout, `${args[0]} printed only: ${stderr}`).not.toBe("");
    return [`${args[0]} exits with ${code}`, ...commandFacts(args[0]!, stdout)];
  });
  return (await Promise.all(facts)).flat();
}

export const servedMetrics = async () => metricFacts(await operatorEndpoint(await leaderPod(), "/metrics"));
