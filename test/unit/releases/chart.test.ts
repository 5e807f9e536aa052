import { readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { parse } from "yaml";
import { BUILD_TIMEOUT, RELEASES, releaseTree } from "../../e2e/support/history.ts";
import { parseManifests } from "../../e2e/support/manifests.ts";
import { ROOT, run, tool } from "../../e2e/support/process.ts";
import { lost } from "../../e2e/support/surface.ts";
import { parseSchema, schemaBreaks } from "./schema.ts";

const read = (tree: string, file: string) => readFileSync(join(tree, "deploy/chart", file), "utf8");

describe.each(RELEASES)("the chart values of release %s", (release) => {
  let tree: string;
  let helm: string;
  beforeAll(async () => {
    [tree, helm] = await Promise.all([releaseTree(release), tool("helm")]);
  }, BUILD_TIMEOUT);

  test("the schema still takes every one", () => {
    const [old, now] = [tree, ROOT].map((root) => parseSchema(read(root, "values.schema.json")));
    // Helm checks the values after it has added the defaults, so users need not give one that has a default.
    const defaults = parse(read(ROOT, "values.yaml"));
    const required = now!.required?.filter((name: string) => (defaults[name] ?? "") === "");
    expect(Object.keys(old!.properties)).toContain("image");
    expect(schemaBreaks(old!, { ...now, required })).toEqual([]);
  });

  test("its whole values.yaml still renders, and makes every object that it made", async () => {
    const objectsOf = async (root: string) => {
      const values = ["--values", join(tree, "deploy/chart/values.yaml"), "--set", "image=a:1,kdcImage=b:1"];
      const text = await run(helm, ["template", "krb-operator", join(root, "deploy/chart"), ...values]);
      return parseManifests(text).map(({ kind, metadata }) => `${kind} ${metadata.name}`);
    };
    const [released, current] = await Promise.all([objectsOf(tree), objectsOf(ROOT)]);
    expect(released).toContain("Deployment krb-operator");
    expect(lost(released, current)).toEqual([]);
  });
});
