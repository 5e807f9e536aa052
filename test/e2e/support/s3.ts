import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { clientPodSpec } from "./client.ts";
import { minioImage } from "./cluster.ts";
import { exec } from "./exec.ts";
import { secret } from "./manifests.ts";
import { createNamespace } from "./namespace.ts";
import { run, tool } from "./process.ts";
import { waitPodReady } from "./status.ts";

export const S3_KEYS = {
  AWS_ACCESS_KEY_ID: "access-key-of-tests",
  AWS_SECRET_ACCESS_KEY: "secret-key-of-tests",
};
export const S3_PORT = 9000;
const BUCKET = "backups";

/** A private CA, and a certificate of it for the host. */
async function issue(host: string) {
  const cwd = mkdtempSync(join(tmpdir(), "s3-ca-"));
  const create = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
  for (const rest of [
    "-subj /CN=ca -keyout ca.key -out ca.crt",
    `-subj /CN=s3 -keyout private.key -out public.crt -CA ca.crt -CAkey ca.key -addext subjectAltName=DNS:${host}`,
  ]) {
    await run(await tool("openssl"), `${create} ${rest}`.split(" "), { cwd });
  }
  const read = (name: string) => readFileSync(join(cwd, name), "utf8");
  const issued = {
    ca: read("ca.crt"),
    files: { "public.crt": read("public.crt"), "private.key": read("private.key") },
  };
  rmSync(cwd, { recursive: true });
  return issued;
}

/** MinIO in a namespace of its own, with one bucket. */
export async function startS3({ tls }: { tls: boolean }) {
  const [ns, image] = await Promise.all([createNamespace("s3"), minioImage()]);
  const host = `s3.${ns.name}.svc`;
  const { ca, files } = await issue(host);
  await ns.apply(secret("certificates", tls ? files : {}));
  const script = `mkdir -p /tmp/data/${BUCKET} /tmp/certs && cp -rL /certs/. /tmp/certs && exec minio server /tmp/data --certs-dir /tmp/certs`;
  const spec = clientPodSpec({ image, command: ["sh", "-c", script], mounts: { "/certs": "certificates" } });
  const env = {
    HOME: "/tmp",
    MINIO_ROOT_USER: S3_KEYS.AWS_ACCESS_KEY_ID,
    MINIO_ROOT_PASSWORD: S3_KEYS.AWS_SECRET_ACCESS_KEY,
    MINIO_UPDATE: "off",
    MINIO_BROWSER: "off",
  };
  const httpGet = { path: "/minio/health/cluster", port: S3_PORT, scheme: tls ? "HTTPS" : "HTTP" };
  Object.assign(spec.containers[0]!, {
    env: Object.entries(env).map(([name, value]) => ({ name, value })),
    readinessProbe: { httpGet, periodSeconds: 1, timeoutSeconds: 10 },
  });
  const metadata = { name: "s3", labels: { app: "s3" } };
  await ns.apply({
    kind: "Service",
    metadata,
    spec: { selector: metadata.labels, ports: [{ port: S3_PORT }] },
  });
  await waitPodReady(await ns.apply({ kind: "Pod", metadata, spec }));
  const pod = { namespace: ns.name, pod: "s3", container: "client" };

  return {
    pod,
    /** The Secret that `spec` names. */
    secret: secret("s3", { ...S3_KEYS, "ca.crt": ca }),
    /** For `spec.backup.s3`. */
    spec: (prefix: string) => ({
      endpoint: `${tls ? "https" : "http"}://${host}:${S3_PORT}`,
      bucket: BUCKET,
      prefix,
      credentialsSecretRef: { name: "s3" },
      ...(tls && { caSecretRef: { name: "s3", key: "ca.crt" } }),
    }),
    /** The objects in a folder, sorted. They are read from MinIO's disk, and so not by the client under test. */
    async files(prefix: string): Promise<string[]> {
      const list = '[ ! -e "$0" ] || ls -A "$0"';
      return (await exec(pod, ["sh", "-c", list, `/tmp/data/${BUCKET}/${prefix}`]))
        .split("\n")
        .filter(Boolean)
        .sort();
    },
  };
}

export type S3Server = Awaited<ReturnType<typeof startS3>>;
