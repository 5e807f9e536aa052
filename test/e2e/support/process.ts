import { spawn } from "node:child_process";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../../..", import.meta.url));
export const STATE = join(ROOT, ".sandbox");

export interface Outcome {
  code: number;
  stdout: string;
  stderr: string;
}

export interface RunOptions {
  stdin?: string | Buffer;
  env?: Record<string, string | undefined>;
  cwd?: string;
}

/** Runs a program on the host, whatever its exit code. */
export function attempt(command: string, args: string[], options: RunOptions = {}): Promise<Outcome> {
  return new Promise((resolve, reject) => {
    const child = spawn(command, args, { cwd: options.cwd ?? ROOT, env: { ...process.env, ...options.env } });
    const output = { stdout: "", stderr: "" };
    child.stdout.setEncoding("utf8").on("data", (text) => (output.stdout += text));
    child.stderr.setEncoding("utf8").on("data", (text) => (output.stderr += text));
    child.on("error", reject).on("close", (code) => resolve({ code: code ?? -1, ...output }));
    // A program may exit without reading its input; its exit code tells the rest.
    child.stdin.on("error", () => {}).end(options.stdin);
  });
}

/** The output of a success. A failure throws, with all that it printed. */
export function succeeded(what: string, { code, stdout, stderr }: Outcome): string {
  if (code !== 0) throw new Error(`exit code ${code} from ${what}\n${stdout}${stderr}`);
  return stdout;
}

export async function run(command: string, args: string[], options?: RunOptions): Promise<string> {
  return succeeded([command, ...args].join(" "), await attempt(command, args, options));
}

export const sandbox = async (...args: string[]) => (await run("test/sandbox/sandbox.sh", args)).trim();

const tools = new Map<string, Promise<string>>();

/** The path of a program, which is fetched on first use. Beside another cluster it is the one on PATH. */
export async function tool(
  name: "kubectl" | "helm" | "prometheus" | "promtool" | "age" | "age-keygen" | "minio" | "openssl",
): Promise<string> {
  if (process.env.KRB_TEST_CONTEXT) return name;
  if (!tools.has(name)) tools.set(name, sandbox("tool", name));
  return tools.get(name)!;
}
