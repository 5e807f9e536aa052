import type { Command } from "./command.ts";
import { BOOLEAN, type Flag } from "./flags.ts";

const WIDTH = 100;

const wrapped = (text: string, width: number): ReadonlyArray<string> =>
  text.match(new RegExp(`\\S.{0,${width - 1}}(?= |$)|\\S+`, "g")) ?? [""];

const columns = (rows: ReadonlyArray<readonly [term: string, text: string]>): ReadonlyArray<string> => {
  const indent = Math.max(...rows.map(([term]) => term.length)) + 4;
  return rows.flatMap(([term, text]) =>
    wrapped(text, WIDTH - indent).map((line, at) => (at === 0 ? `  ${term}` : "").padEnd(indent) + line),
  );
};

const flagRow = ({ name, short, placeholder, help }: Flag): [string, string] => {
  const value = placeholder === BOOLEAN ? `[=${placeholder}]` : placeholder && ` ${placeholder}`;
  return [`${short ? `-${short},` : "   "} --${name}${value}`, help];
};

export const commandHelp = (program: string, { name, summary, usage, examples, flags }: Command): string =>
  [
    ...wrapped(summary, WIDTH),
    "",
    "Usage:",
    `  ${program} ${name} ${usage}`,
    "",
    "Examples:",
    ...examples.map((example) => `  ${program} ${name} ${example}`),
    "",
    "Flags:",
    ...columns(Object.values(flags).map(flagRow)),
  ].join("\n");

export const programHelp = (program: string, commands: ReadonlyArray<Command>): string =>
  [
    "Kerberos for Kubernetes: KDCs, principals and keytab Secrets.",
    "",
    "Usage:",
    `  ${program} COMMAND [flags]`,
    "",
    "Commands:",
    ...columns([
      ...commands.map(({ name, summary }) => [name, summary] as const),
      ["completion", "Print a completion script: completion bash, completion zsh or completion fish."],
      ["version", "Print the version."],
    ]),
    "",
    "Exit codes: 0 done, 1 failed, 2 wrong usage, 3 problems found, 4 timed out, 130 interrupted.",
    `For a command's flags: ${program} COMMAND --help`,
  ].join("\n");
