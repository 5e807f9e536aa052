import { expect, test } from "vitest";
import { jsonFacts, lost, metricFacts } from "../../e2e/support/surface.ts";
import { parseSchema, schemaBreaks } from "./schema.ts";

const mode = { type: "string", enum: ["a", "b"], default: "a", maxLength: 9 };
const listOf = (properties: object, more = {}) => ({
  type: "array",
  items: { type: "object", properties, ...more },
});

test.each([
  ["[].mode is gone", listOf({})],
  ["[].mode no longer takes string", listOf({ mode: { ...mode, type: "integer" } })],
  ["[].mode no longer takes b", listOf({ mode: { ...mode, enum: ["a"] } })],
  ["[].mode has another default", listOf({ mode: { ...mode, default: "b" } })],
  ["[].mode has a tighter maxLength", listOf({ mode: { ...mode, maxLength: 8 } })],
  ["[].mode has a tighter minLength", listOf({ mode: { ...mode, minLength: 2 } })],
  ["[] now requires mode", listOf({ mode }, { required: ["mode"] })],
  ["[] no longer takes other fields", listOf({ mode }, { additionalProperties: false })],
])("a schema breaks an older one when %s", (problem, schema) => {
  expect(schemaBreaks(listOf({ mode }), schema)).toEqual([problem]);
});

test("a schema may gain optional fields, values and room", () => {
  const wider = { ...mode, enum: ["a", "b", "c"], maxLength: 10 };
  const extra = { type: "object", required: ["name"] };
  expect(schemaBreaks(listOf({ mode }), listOf({ mode: wider, extra }))).toEqual([]);
});

test("schemas are compared through their references", () => {
  const schema = (type: string) =>
    parseSchema(JSON.stringify({ definitions: { a: { type } }, items: { $ref: "#/definitions/a" } }));
  expect(schemaBreaks(schema("string"), schema("boolean"))).toEqual(["[] no longer takes string"]);
});

test("JSON may gain a path, but neither lose one nor change its type", () => {
  const released = jsonFacts({ list: [{ a: 1, b: 1 }, { c: 1 }] });
  const current = jsonFacts({ list: [{ a: "1", c: 2, d: 1 }] });
  expect(lost(released, current)).toEqual([".list[].a: number", ".list[].b: number"]);
});

test("a scrape may gain metrics and labels, but lose neither", () => {
  const released = '# TYPE a counter\na{code="200",method="GET",kind="x"} 1\n# TYPE b gauge\nb 1\n';
  const current = '# TYPE a counter\na{code="404",kind="y",host="h"} 1\n# TYPE c gauge\nc 1\n';
  expect(lost(metricFacts(released), metricFacts(current))).toEqual(["b: gauge", "a{method}", 'a{kind="x"}']);
});
