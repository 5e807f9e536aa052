import { randomUUID } from "node:crypto";
import { generateIdentity, identityToRecipient } from "age-encryption";
import { expect } from "vitest";
import type { Manifest } from "./api.ts";
import { clientPodSpec } from "./client.ts";
import { exec } from "./exec.ts";
import { GROUP } from "./manifests.ts";
import type { Namespace } from "./namespace.ts";
import { waitPodReady, waitStatus } from "./status.ts";

/** Half a year from now, so that no test meets it. */
export const FAR_OFF = `0 3 1 ${((new Date().getUTCMonth() + 6) % 12) + 1} *`;

export const newRecipient = async () => identityToRecipient(await generateIdentity());

/** Waits until no backup is due and the last one's name matches, and gives that name. */
export async function waitBackup(server: Manifest, pattern = /./, unlike?: string): Promise<string> {
  const { status } = await waitStatus(server, ({ status: { backup } }) => {
    expect(backup?.lastName).toMatch(pattern);
    expect(backup.lastName).not.toBe(unlike);
    expect(Date.parse(backup.nextTime)).toBeGreaterThan(Date.now());
  });
  return status.backup.lastName;
}

/** Makes a backup of the server `krb` due, by a second recipient that is new, and gives its name. */
export async function backUpNow(ns: Namespace): Promise<string> {
  const before = await waitBackup(await ns.get("KrbServer", "krb"));
  const [first] = (await ns.get("KrbServer", "krb")).spec.backup.recipients;
  const spec = { backup: { recipients: [first, await newRecipient()] } };
  return waitBackup(await ns.patch("KrbServer", "krb", { spec }), /./, before);
}

export const rotateRealm = (ns: Namespace) =>
  ns.patch("KrbServer", "krb", { metadata: { annotations: { [`${GROUP}/rotate`]: randomUUID() } } });

/** Makes the claim `backups`, and gives a way to run a script in its folder. */
export async function createBackupVolume(
  ns: Namespace,
  { storage = "64Mi", ...more }: Record<string, string> = {},
) {
  const claim = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage } }, ...more };
  await ns.apply({ kind: "PersistentVolumeClaim", metadata: { name: "backups" }, spec: claim });
  const base = clientPodSpec({});
  const spec = {
    ...base,
    securityContext: { ...base.securityContext, fsGroup: 10001 },
    containers: [{ ...base.containers[0], volumeMounts: [{ name: "backups", mountPath: "/backups" }] }],
    volumes: [{ name: "backups", persistentVolumeClaim: { claimName: "backups" } }],
  };
  await waitPodReady(await ns.apply({ kind: "Pod", metadata: { name: "viewer" }, spec }));
  const run = (script: string) =>
    exec({ namespace: ns.name, pod: "viewer", container: "client" }, [
      "bash",
      "-c",
      `cd /backups && ${script}`,
    ]);
  return { run, files: async () => (await run("ls -A")).split("\n").filter(Boolean).sort() };
}
