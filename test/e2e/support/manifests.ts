import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { parseAllDocuments } from "yaml";
import type { Manifest } from "./api.ts";
import { ROOT } from "./process.ts";

// Spelled out, not imported: the tests hold the operator to its published names.
export const GROUP = "krb-operator.novakov-alexey.github.io";
const apiVersion = `${GROUP}/v1`;

export const krbServer = (name: string, spec: object = {}): Manifest => ({
  apiVersion,
  kind: "KrbServer",
  metadata: { name },
  spec: { realm: "EXAMPLE.COM", ...spec },
});

/**
 * `server` is a name in the same namespace (by label), or a reference. An entry may be just a name.
 * `spec` holds the fields beside `list`.
 */
export const principals = (
  name: string,
  server: string | { kind?: string; name: string; namespace?: string },
  list: Array<string | object>,
  spec: object = {},
): Manifest => ({
  apiVersion,
  kind: "Principals",
  metadata: { name, ...(typeof server === "string" && { labels: { [`${GROUP}/server`]: server } }) },
  spec: {
    ...(typeof server !== "string" && { serverRef: server }),
    list: list.map((entry) => (typeof entry === "string" ? { name: entry } : entry)),
    ...spec,
  },
});

export const secret = (
  name: string,
  data: Record<string, string | Buffer>,
  metadata: object = {},
): Manifest => ({
  apiVersion: "v1",
  kind: "Secret",
  metadata: { name, ...metadata },
  data: Object.fromEntries(
    Object.entries(data).map(([key, value]) => [key, Buffer.from(value).toString("base64")]),
  ),
});

export const secretData = (stored: Manifest): Record<string, Buffer> =>
  Object.fromEntries(
    Object.entries<string>(stored.data ?? {}).map(([key, value]) => [key, Buffer.from(value, "base64")]),
  );

export function secretText(stored: Manifest, key: string): string {
  const value = secretData(stored)[key];
  if (!value) throw new Error(`Secret ${stored.metadata.name} has no key ${key}`);
  return value.toString();
}

export const parseManifests = (text: string): Manifest[] =>
  parseAllDocuments(text).flatMap((document) => {
    if (document.errors[0]) throw document.errors[0];
    return document.toJS() ?? [];
  });

/** `path` starts at the project's root. */
export const readManifests = (path: string) => parseManifests(readFileSync(resolve(ROOT, path), "utf8"));
