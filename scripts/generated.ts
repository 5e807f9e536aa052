import { readFileSync } from "node:fs";
import { format, resolveConfig } from "prettier";
import { stringify } from "yaml";
import { crds } from "../src/api/crds.ts";
import type { CustomResourceDefinition } from "../src/kube/kind.ts";
import { fieldTable } from "./reference.ts";

export const fileUrl = (path: string): URL => new URL(`../${path}`, import.meta.url);

const manifestOf = (crd: CustomResourceDefinition): [string, string] => [
  `crds/${crd.spec.names.plural}.yaml`,
  `# Generated from src/api by \`npm run generate\`.\n${stringify(crd, { aliasDuplicateObjects: false, lineWidth: 0 })}`,
];

/** The kind's page in docs/, with the tables between its `generated` and `end` markers rewritten. */
const pageOf = async ({ spec }: CustomResourceDefinition): Promise<[string, string]> => {
  const path = `docs/${spec.names.singular}.md`;
  const text = readFileSync(fileUrl(path), "utf8").replace(
    /(<!-- generated: (\w+) -->).*?(<!-- end -->)/gs,
    (_, open: string, part: string, close: string) =>
      [open, fieldTable(spec.versions[0]?.schema?.openAPIV3Schema, part), close].join("\n\n"),
  );
  return [path, await format(text, { ...(await resolveConfig(fileUrl(path))), filepath: path })];
};

/** Every committed file that comes from the Schemas, by its path. */
export const generatedFiles = async (): Promise<ReadonlyMap<string, string>> =>
  new Map([...crds().map(manifestOf), ...(await Promise.all(crds().map(pageOf)))]);
