import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { readManifests } from "./manifests.ts";
import { ROOT, sandbox } from "./process.ts";

// Earlier releases, built from git history. Nothing here needs a cluster.

/** The names of the releases that the current code must stay compatible with. */
export const RELEASES: string[] =
  readFileSync(join(ROOT, "test/sandbox/releases.txt"), "utf8").match(/^[^#\s]+/gm) ?? [];

/** For a hook that may be the first to ask for a release, and so waits for its build. */
export const BUILD_TIMEOUT = 600_000;

const trees = new Map<string, Promise<string>>();

/** The folder with a release's files. It is built on first use, and all checkouts share it: only read it. */
export function releaseTree(name: string): Promise<string> {
  if (!trees.has(name)) trees.set(name, sandbox("release", name));
  return trees.get(name)!;
}

export const releaseCli = async (name: string) => join(await releaseTree(name), "dist/bin/krb-operator.js");

/** The CRDs of a release's folder, or of the project's root. */
export const crdsIn = (tree: string) =>
  readdirSync(join(tree, "crds")).flatMap((file) => readManifests(join(tree, "crds", file)));
