import { currentCli } from "./bundle.ts";
import { CLUSTER_FLAGS, installedRelease } from "./cluster.ts";
import { releaseCli } from "./history.ts";
import { attempt, type RunOptions, succeeded } from "./process.ts";

export interface CliOptions extends RunOptions {
  /** Runs the command of this earlier release. */
  release?: string;
}

/** The path of the krb-operator command: that of the current source, or of the release that stands in for it. */
export const cliPath = (release = installedRelease) => (release ? releaseCli(release) : currentCli());

/** Runs a subcommand against the cluster, whatever its exit code. */
export async function tryCli([subcommand, ...args]: string[], options?: CliOptions) {
  const program = await cliPath(options?.release);
  return attempt(process.execPath, [program, subcommand!, ...CLUSTER_FLAGS, ...args], options);
}

/** Gives the output, and throws with all of it on a failure. */
export async function cli(args: string[], options?: CliOptions): Promise<string> {
  return succeeded(`krb-operator ${args.join(" ")}`, await tryCli(args, options));
}
