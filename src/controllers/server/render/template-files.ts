import { readdirSync, readFileSync } from "node:fs";
import { parse } from "yaml";
import { templatePath } from "../../../backends/templates.ts";
import type { PodDisruptionBudget, Service, StatefulSet } from "../../../kube/kind.ts";

/** The contents of templates/. */
export interface TemplateFiles {
  readonly statefulSet: NonNullable<StatefulSet["spec"]>;
  readonly service: NonNullable<Service["spec"]>;
  readonly peers: NonNullable<Service["spec"]>;
  readonly disruptionBudget: NonNullable<PodDisruptionBudget["spec"]>;
  /** By file name. These have `${name}` placeholders. */
  readonly config: Readonly<Record<string, string>>;
  /** By file name. These are used as they are. */
  readonly scripts: Readonly<Record<string, string>>;
}

const read = (path: string): string => readFileSync(templatePath(path), "utf8");

const readFolder = (folder: string): Record<string, string> =>
  Object.fromEntries(
    readdirSync(templatePath(folder))
      .toSorted()
      .map((name) => [name, read(`${folder}/${name}`)]),
  );

const readSpec = <Spec>(name: string): Spec =>
  (parse(read(`manifests/${name}.yaml`), { merge: true }) as { spec: Spec }).spec;

export const readTemplateFiles = (): TemplateFiles => ({
  statefulSet: readSpec("statefulset"),
  service: readSpec("service"),
  peers: readSpec("peers"),
  disruptionBudget: readSpec("disruption-budget"),
  config: readFolder("config"),
  scripts: readFolder("scripts"),
});
