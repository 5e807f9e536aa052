import { mkdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { build, type OutputOptions } from "rolldown";
import config from "../../../rolldown.config.ts";
import { ROOT } from "./process.ts";

async function bundle(): Promise<string> {
  // Two folders deep like dist/bin, so that it finds templates/. Files that run side by side each
  // build it, so it is moved into place whole.
  const folder = join(ROOT, ".bundle/bin");
  const [draft, program] = [join(folder, `${process.pid}.js`), join(folder, "krb-operator.js")];
  mkdirSync(folder, { recursive: true });
  await build({ ...config, cwd: ROOT, output: { ...(config.output as OutputOptions), file: draft } });
  renameSync(draft, program);
  return program;
}

let bundled: Promise<string> | undefined;

/** The path of the krb-operator command, bundled from the current source once for each test file. */
export const currentCli = () => (bundled ??= bundle());
