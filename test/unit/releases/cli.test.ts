import { beforeAll, describe, expect, test } from "vitest";
import { currentCli } from "../../e2e/support/bundle.ts";
import { BUILD_TIMEOUT, RELEASES, releaseCli } from "../../e2e/support/history.ts";
import { run } from "../../e2e/support/process.ts";
import { jsonFacts, lost } from "../../e2e/support/surface.ts";

const FLAG = /^ {2}(?:(-\w), | {4})(--[-\w]+)(?:\[=(\S+)\]| (\S+))?/gm;

function flagFacts(help: string): string[] {
  const flags = [...help.matchAll(FLAG)].flatMap(([, alias, flag, optional, value]) => {
    const choices = (optional ?? value ?? "").split("|");
    return [
      value ? `${flag} VALUE` : flag!,
      ...(alias ? [`${alias} for ${flag}`] : []),
      ...(choices.length > 1 ? choices.map((choice) => `${flag}=${choice}`) : []),
    ];
  });
  return [...flags, ...(help.match(/KRB_OPERATOR_\w+/g) ?? [])];
}

/** Every command, flag, alias, choice and variable that a program's help names. */
async function helpFacts(program: string): Promise<string[]> {
  const help = (...command: string[]) => run(process.execPath, [program, ...command, "--help"]);
  const listing = /^Commands:\n(.*?)\n\n/ms.exec(await help())?.[1] ?? "";
  const facts: string[] = [];
  for (const command of listing.match(/(?<=^ {2})\S+/gm) ?? []) {
    facts.push(command, ...flagFacts(await help(command)).map((fact) => `${command} ${fact}`));
  }
  return facts;
}

/** In MIT's format: a@R, written at a known time, with version 1 of an AES-128 key. */
const KEYTAB = Buffer.from(
  `0502 00000025 0001 000152 000161 00000001 60000000 01 0011 0010${"00".repeat(16)}`.replaceAll(" ", ""),
  "hex",
);

describe.each(RELEASES)("the command of release %s", (release) => {
  let programs: string[];
  beforeAll(async () => {
    programs = await Promise.all([releaseCli(release), currentCli()]);
  }, BUILD_TIMEOUT);

  test(
    "every command, flag, alias, choice and variable in its help stays",
    { timeout: 120_000 },
    async () => {
      const [released, current] = await Promise.all(programs.map(helpFacts));
      // One fact of each sort, so that help in another layout cannot pass by giving none.
      const sorts = [
        "rotate --wait",
        "status -o for --output",
        "status --output=json",
        "run KRB_OPERATOR_PORT",
      ];
      expect(released).toEqual(expect.arrayContaining(sorts));
      expect(lost(released!, current!)).toEqual([]);
    },
  );

  // The other commands' JSON needs a realm, so the upgrade test compares it.
  test("the JSON for a keytab file keeps every path and type", async () => {
    const [released, current] = await Promise.all(
      programs.map(async (program) => {
        const args = [program, "keytab", "--file", "-", "--output", "json"];
        return jsonFacts(JSON.parse(await run(process.execPath, args, { stdin: KEYTAB })));
      }),
    );
    expect(released).toContain(".keytabs[].entries[].time: string");
    expect(lost(released!, current!)).toEqual([]);
  });
});
