import type { Site } from "./external-kdc.ts";
import { startMitSite } from "./mit-site.ts";
import type { Namespace } from "./namespace.ts";
import { startSamba } from "./samba.ts";
import { waitReady } from "./status.ts";

export const SITE_KINDS = ["mit", "activeDirectory"] as const;

export const startSite = (kind: Site["kind"]): Promise<Site> =>
  kind === "mit" ? startMitSite() : startSamba();

/** How a Principals names the server of `addExternalKdc`. */
export const EXTERNAL_KRB = { kind: "ExternalKdc", name: "krb" };

/** A ready ExternalKdc called `krb` for the site. */
export async function addExternalKdc(ns: Namespace, site: Site, spec: object = {}) {
  for (const secret of site.secrets) await ns.apply(secret);
  return waitReady(
    await ns.apply({ kind: "ExternalKdc", metadata: { name: "krb" }, spec: { ...site.spec, ...spec } }),
  );
}
