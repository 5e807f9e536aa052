import { existsSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { run, sandbox, STATE, tool } from "./process.ts";

export { STATE };

function setting(name: string): string {
  const value = process.env[name];
  if (!value) throw new Error(`${name} must be set to test on another cluster: see docs/contributing.md`);
  return value;
}

function sandboxFile(name: string): string {
  const path = join(STATE, name);
  if (!existsSync(path)) throw new Error(`${path} is missing. Start the sandbox: npm run sandbox -- up`);
  return path;
}

const isSandbox = !process.env.KRB_TEST_CONTEXT && !process.env.KRB_TEST_KUBECONFIG;

const releaseFile = join(STATE, "cluster/release");

/** The release that `up --release` installed in place of the current code, if it did. */
export const installedRelease =
  isSandbox && existsSync(releaseFile) ? readFileSync(releaseFile, "utf8").trim() : undefined;

const imagePrefix = installedRelease ? `release-${installedRelease}-` : "";

/** The sandbox, or a cluster named in full. KUBECONFIG and the current context never count. */
export const cluster = isSandbox
  ? {
      isSandbox,
      kubeconfig: sandboxFile("kubeconfig"),
      context: "sandbox",
      kdcImage: readFileSync(sandboxFile(`${imagePrefix}kdc.image`), "utf8").trim(),
    }
  : {
      isSandbox,
      kubeconfig: resolve(setting("KRB_TEST_KUBECONFIG")),
      context: setting("KRB_TEST_CONTEXT"),
      kdcImage: setting("KRB_TEST_KDC_IMAGE"),
    };

/** For kubectl and for the krb-operator command. */
export const CLUSTER_FLAGS = ["--kubeconfig", cluster.kubeconfig, "--context", cluster.context];

/** Starting kubectl is costly: prefer api.ts, unless kubectl itself is what the test is about. */
export const kubectl = async (...args: string[]) => run(await tool("kubectl"), [...CLUSTER_FLAGS, ...args]);

export const helm = async (...args: string[]) =>
  run(await tool("helm"), ["--kubeconfig", cluster.kubeconfig, "--kube-context", cluster.context, ...args]);

/** The image of examples/Dockerfile. The sandbox builds and loads it on first use. */
export const examplesImage = async () =>
  isSandbox ? sandbox("examples") : setting("KRB_TEST_EXAMPLES_IMAGE");

/** The image of test/client-libraries. The sandbox builds and loads it on first use. */
export const clientLibrariesImage = async () =>
  isSandbox ? sandbox("client-libraries") : setting("KRB_TEST_CLIENT_LIBRARIES_IMAGE");

/** The image of test/samba. The sandbox builds and loads it on first use. */
export const sambaImage = async () => (isSandbox ? sandbox("samba") : setting("KRB_TEST_SAMBA_IMAGE"));

/** The image of test/sandbox/minio.Dockerfile. The sandbox builds and loads it on first use. */
export const minioImage = async () => (isSandbox ? sandbox("minio") : setting("KRB_TEST_MINIO_IMAGE"));

/** The image of test/sandbox/unknown-mit.Dockerfile. The sandbox builds and loads it on first use. */
export const unknownMitImage = async () =>
  isSandbox ? sandbox("unknown-mit") : setting("KRB_TEST_UNKNOWN_MIT_IMAGE");

/** The images of an earlier release, as values for its chart. The sandbox builds and loads them on first use. */
export async function releaseImages(name: string) {
  const variable = `KRB_TEST_RELEASE_${name.toUpperCase().replace(/\W/g, "_")}`;
  const [image, kdcImage] = isSandbox
    ? (await sandbox("release-images", name)).split("\n")
    : [setting(`${variable}_OPERATOR_IMAGE`), setting(`${variable}_KDC_IMAGE`)];
  return { image: image!, kdcImage: kdcImage! };
}

/** The path of a log of the sandbox's own, such as `coredns` (every query) or `audit`. */
export function sandboxLogPath(name: string): string {
  if (!isSandbox) throw new Error(`this test reads the ${name} log, which only the sandbox has`);
  return sandboxFile(`cluster/log/${name}`);
}

export const sandboxLog = (name: string): string => readFileSync(sandboxLogPath(name), "utf8");
