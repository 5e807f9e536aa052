import { isDeepStrictEqual } from "node:util";
import { beforeAll, describe, expect, test } from "vitest";
import type { Manifest } from "../../e2e/support/api.ts";
import { BUILD_TIMEOUT, crdsIn, RELEASES, releaseTree } from "../../e2e/support/history.ts";
import { GROUP } from "../../e2e/support/manifests.ts";
import { ROOT } from "../../e2e/support/process.ts";
import { lost } from "../../e2e/support/surface.ts";
import { schemaBreaks } from "./schema.ts";

const current = crdsIn(ROOT);
const successorOf = (old: Manifest) => current.find(({ metadata }) => metadata.name === old.metadata.name);

const schemasOf = (crd?: Manifest) =>
  Object.fromEntries((crd?.spec.versions ?? []).map(({ name, schema }) => [name, schema.openAPIV3Schema]));

/** All that is not the schema: names, short names, categories, subresources and printer columns. */
function factsOf({ spec }: Manifest): string[] {
  const names = Object.entries(spec.names).flatMap(([field, value]) =>
    [value].flat().map((one) => `${field} ${String(one)}`),
  );
  const versions = spec.versions.flatMap(({ name, served, subresources, additionalPrinterColumns }) => [
    `${name} served ${served}`,
    ...Object.entries(subresources ?? {}).map((entry) => `${name} subresource ${JSON.stringify(entry)}`),
    ...(additionalPrinterColumns ?? []).map(
      (column) => `${name} column ${column.name} ${column.type} ${column.jsonPath} ${column.priority ?? 0}`,
    ),
  ]);
  return [`scope ${spec.scope}`, ...names, ...versions].map((fact) => `${spec.names.kind}: ${fact}`);
}

describe.each(RELEASES)("the CRDs of release %s", (release) => {
  let released: Manifest[];
  beforeAll(async () => {
    released = crdsIn(await releaseTree(release));
    expect(released.length).toBeGreaterThan(1);
  }, BUILD_TIMEOUT);

  test("every field keeps its type, values, default and room, and none becomes required", () => {
    const breaks = released.flatMap((old) =>
      Object.entries(schemasOf(old)).flatMap(([version, schema]) =>
        schemaBreaks(schema, schemasOf(successorOf(old))[version], `${old.spec.names.kind}/${version}`),
      ),
    );
    expect(breaks).toEqual([]);
  });

  test("every name, short name, subresource and printer column stays", () => {
    expect(lost(released.flatMap(factsOf), current.flatMap(factsOf))).toEqual([]);
  });

  test("one that has changed since has a higher revision, so that an upgrade installs it", () => {
    const revision = (crd?: Manifest) => Number(crd?.metadata.annotations[`${GROUP}/crd-revision`]);
    const stuck = released.filter((old) => {
      const now = successorOf(old);
      return !isDeepStrictEqual(now?.spec, old.spec) && !(revision(now) > revision(old));
    });
    expect(stuck.map(({ metadata }) => metadata.name)).toEqual([]);
  });
});
