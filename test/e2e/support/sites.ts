import type { Site } from "./external-kdc.ts";
import { applyExternalKdc } from "./external-server.ts";
import { startMitSite } from "./mit-site.ts";
import type { Namespace } from "./namespace.ts";
import { startSamba } from "./samba.ts";
import { waitReady } from "./status.ts";

export const SITE_KINDS = ["mit", "activeDirectory"] as const;

export const startSite = (kind: Site["kind"]): Promise<Site> =>
  kind === "mit" ? startMitSite() : startSamba();

/** How a Principals names the server of `addExternalKdc`. */
export const CORP = { kind: "ExternalKdc", name: "corp" };

/** A ready ExternalKdc called `corp` for the site. */
export const addExternalKdc = async (ns: Namespace, site: Site, spec: object = {}) =>
  waitReady(await applyExternalKdc(ns, site, spec));
