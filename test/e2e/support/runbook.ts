import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { isAbsolute, join } from "node:path";
import { onTestFinished } from "vitest";
import { cliPath } from "./cli.ts";
import { kubectl } from "./cluster.ts";
import { attempt, ROOT, succeeded, tool } from "./process.ts";

interface Block {
  heading: string;
  script: string;
}

/** The `sh` blocks of a page, each with the heading that it stands under. A block may be indented in a list. */
function blocksOf(page: string): Block[] {
  let heading = "";
  return [...page.matchAll(/^#+ (.+)$|^( *)```(\w*)\n([^]*?)^\2```$/gm)].flatMap(
    ([, title, indent, language, text]) => {
      heading = title ?? heading;
      return language === "sh" ? { heading, script: text!.replace(new RegExp(`^${indent}`, "gm"), "") } : [];
    },
  );
}

const quoted = (text: string) => `'${text.replaceAll("'", "'\\''")}'`;

/** Does what a reader does: puts their own value into the first line that begins with `NAME=`. */
function fillIn(blocks: Block[], name: string, value: string): void {
  const assignment = new RegExp(`^${name}=.*$`, "m");
  const block = blocks.find(({ script }) => assignment.test(script));
  if (!block) throw new Error(`the runbook has no line that sets ${name}`);
  block.script = block.script.replace(assignment, () => `${name}=${quoted(value)}`);
}

/** The programs and the kubeconfig of a reader's workstation, as environment variables. */
async function workstation(home: string) {
  const bin = join(home, "bin");
  mkdirSync(bin);
  for (const name of ["kubectl", "helm", "age", "age-keygen"] as const) {
    const path = await tool(name);
    if (isAbsolute(path)) symlinkSync(path, join(bin, name));
  }
  const launcher = `#!/bin/sh\nexec ${quoted(process.execPath)} ${quoted(await cliPath())} "$@"\n`;
  writeFileSync(join(bin, "krb-operator"), launcher, { mode: 0o755 });
  const KUBECONFIG = join(home, "kubeconfig");
  writeFileSync(KUBECONFIG, await kubectl("config", "view", "--minify", "--flatten"), { mode: 0o600 });
  return { KUBECONFIG, KUBECACHEDIR: join(home, "cache"), PATH: `${bin}:${process.env.PATH}` };
}

export interface RunbookOptions {
  /** The reader's own values, for the lines `NAME=example` of the page. Nothing else in it is changed. */
  variables?: Record<string, string>;
  /** What the reader has in their folder. */
  files?: Record<string, string | Buffer>;
}

/**
 * Follows the `sh` blocks of a page in their order, against the cluster. Variables carry over from block to
 * block, and a command that fails ends the test. `path` starts at the project's root.
 */
export async function openRunbook(path: string, { variables = {}, files = {} }: RunbookOptions = {}) {
  const pending = blocksOf(readFileSync(join(ROOT, path), "utf8"));
  if (pending.length === 0) throw new Error(`${path} has no sh block`);
  for (const [name, value] of Object.entries(variables)) fillIn(pending, name, value);

  const home = mkdtempSync(join(tmpdir(), "runbook-"));
  onTestFinished(() => rmSync(home, { recursive: true }));
  const env = await workstation(home);
  const folder = join(home, "work");
  mkdirSync(folder);
  for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
  const saved = quoted(join(home, "variables"));

  async function follow(count: number): Promise<string> {
    let printed = "";
    for (const { heading, script } of pending.splice(0, count)) {
      const whole = `exec 2>&1; set -aeuo pipefail; [[ ! -e ${saved} ]] || source ${saved}\n${script}\nexport -p >${saved}`;
      const outcome = await attempt("bash", ["-c", whole], { cwd: folder, env });
      printed += succeeded(`"${heading}" of ${path}:\n${script}`, outcome);
    }
    return printed;
  }

  return {
    /** Where the commands run. */
    folder,
    /** Runs the blocks that have not run yet, to the last one under this heading, and gives all that they printed. */
    through(heading: string): Promise<string> {
      const last = pending.map((block) => block.heading).lastIndexOf(heading);
      if (last < 0) throw new Error(`${path} has no block left under "${heading}"`);
      return follow(last + 1);
    },
    /** Drops the next blocks, which must stand under this heading, where the test has taken the page's other way. */
    skip(heading: string): void {
      if (pending[0]?.heading !== heading)
        throw new Error(`the next block of ${path} is not under "${heading}"`);
      while (pending[0]?.heading === heading) pending.shift();
    },
    /** Runs all that have not run yet. */
    toEnd: () => follow(pending.length),
  };
}
