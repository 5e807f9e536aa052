import type { Manifest } from "./api.ts";
import type { Site } from "./external-kdc.ts";
import { GROUP, principals, secret } from "./manifests.ts";
import type { Namespace } from "./namespace.ts";

export const externalKdc = (name: string, spec: object): Manifest => ({
  apiVersion: `${GROUP}/v1`,
  kind: "ExternalKdc",
  metadata: { name },
  spec,
});

/** Applies the site's Secrets, and an ExternalKdc called `corp`. */
export async function applyExternalKdc(ns: Namespace, site: Site, spec: object = {}): Promise<Manifest> {
  for (const manifest of site.secrets) await ns.apply(manifest);
  return ns.apply(externalKdc("corp", { ...site.spec, ...spec }));
}

export const askOfCorp = (ns: Namespace, name: string, list = [name]) =>
  ns.apply(principals(name, { kind: "ExternalKdc", name: "corp" }, list));

/** Replaces the password in the Secret of the operator's account. */
export const setAccountSecret = (ns: Namespace, site: Site, password: string | Buffer) =>
  ns.patch("Secret", site.secrets[0].metadata.name, { data: secret("", { password }).data });
