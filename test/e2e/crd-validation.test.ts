import { randomBytes } from "node:crypto";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { api, type Manifest } from "./support/api.ts";
import { eventually } from "./support/eventually.ts";
import { crdsIn, RELEASES, releaseTree } from "./support/history.ts";
import { ApiError, request } from "./support/http.ts";
import { ROOT } from "./support/process.ts";
import { replaceCrds } from "./upgrade/crds.ts";

// The CRDs are copied under other names, so that neither the operator nor another test finds what is stored here.
const GROUP = `g${randomBytes(3).toString("hex")}.example.com`;
const RAW_EXPRESSION = /should match|regular expression|evaluating rule|\^|\[0-9|\[a-z/;
const MERGE = { "content-type": "application/merge-patch+json" };

const crdOf = (tree: string, kind: string) => crdsIn(tree).find(({ spec }) => spec.names.kind === kind)!;
const specOf = (crd: Manifest) => crd.spec.versions[0].schema.openAPIV3Schema.properties.spec;

interface Field {
  path: string;
  schema: Manifest;
  /** The least that is valid around this value. */
  around: (value: string) => unknown;
}

const SIBLINGS = {
  operator: "Exists",
  duration: "1h",
  namespaces: ["a"],
  recipients: ["age1a"],
  endpoint: "https://a",
};
/** Optional fields that a rule asks for, unless the field that excludes them is there. */
const NEEDED = ["namespaces", "persistentVolumeClaim"];
const EXCLUDED_BY = { s3: { persistentVolumeClaim: undefined } };

function leastOf(schema: Manifest): unknown {
  if (schema.items) return [leastOf(schema.items)];
  if (!schema.properties) return schema.enum?.[0] ?? "a";
  const names = Object.keys(schema.properties).filter(
    (name) => schema.required?.includes(name) || NEEDED.includes(name),
  );
  return Object.fromEntries(names.map((name) => [name, SIBLINGS[name] ?? leastOf(schema.properties[name])]));
}

function textFields(schema: Manifest, path = "spec", around = (value: unknown) => value): Field[] {
  if (schema.type === "string") return schema.enum ? [] : [{ path, schema, around }];
  if (schema.items) return textFields(schema.items, `${path}[]`, (value) => around([value]));
  return Object.entries<Manifest>(
    schema.additionalProperties ? { key: schema.additionalProperties } : (schema.properties ?? {}),
  ).flatMap(([name, child]) => {
    const siblings = schema.properties && leastOf(schema);
    return textFields(child, `${path}.${name}`, (value) =>
      around({ ...siblings, ...EXCLUDED_BY[name], [name]: value }),
    );
  });
}

const many = <A>(count: number, item: (index: number) => A) =>
  Array.from({ length: count }, (_, at) => item(at));
const long = (length: number, index = 0) => String(index).padEnd(length, "a");
const secretRef = { name: long(253), key: long(253) };

describe.each([
  {
    kind: "KrbServer",
    invalid: {
      realm: "A B",
      purgeAfter: "1w",
      deny: ["a b"],
      grants: [{ namespaces: ["A"], principals: [] }],
    },
    largest: {
      realm: "A",
      deny: many(1000, (at) => long(255, at)),
      grants: many(256, () => ({ namespaces: [long(63)], principals: [long(255)] })),
      trusts: many(32, (at) => ({
        realm: long(128, at),
        kdcs: many(16, () => long(260)),
        passwordSecretRef: secretRef,
      })),
    },
  },
  {
    kind: "Principals",
    invalid: { rotation: { every: "1w" }, list: [{ name: "a", keytab: "a/b", hosts: { names: ["A"] } }] },
    largest: {
      list: many(1000, (at) => ({
        name: `${long(255, at)}@${long(128)}`,
        keytab: long(253),
        secret: { name: long(253), passwordKey: long(253) },
        password: { valueFrom: { secretKeyRef: secretRef } },
        hosts: { names: ["a"] },
      })),
    },
  },
])("$kind", ({ kind, invalid, largest }) => {
  const { spec: current } = crdOf(ROOT, kind);
  const names = { kind: `Copied${kind}`, plural: `copied${current.names.plural}` };
  const [version] = current.versions;
  const crd = {
    kind: "CustomResourceDefinition",
    metadata: { name: `${names.plural}.${GROUP}` },
    spec: { ...current, group: GROUP, scope: "Cluster", names },
  };
  const path = `/apis/${GROUP}/${version.name}/${names.plural}`;
  const create = (name: string, spec: unknown, query = "") =>
    request("POST", path + query, {
      apiVersion: `${GROUP}/${version.name}`,
      kind: names.kind,
      metadata: { name },
      spec,
    });
  const refusalOf = (write: Promise<unknown>) =>
    write.then(
      () => undefined,
      (error) => {
        if (error instanceof ApiError && error.status === 422) return error.message;
        throw error;
      },
    );
  const refusal = (spec: unknown) => refusalOf(create("probe", spec, "?dryRun=All"));

  beforeAll(async () => {
    const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
    await api.apply({ ...crd, spec: { ...crd.spec, versions: [{ ...version, schema }] } });
    await eventually(() => create("stored", invalid));
    await replaceCrds([crd]);
    await eventually(async () => expect(await refusal(invalid)).toBeDefined());
  });
  afterAll(() => api.remove(crd.kind, crd.metadata.name).then(() => {}));

  test("each field that refuses a text says what it takes, with examples that it does take", async () => {
    let refused = 0;
    for (const { path: field, around } of textFields(specOf(crd))) {
      const message = await refusal(around("30 days\n"));
      if (!message || field.endsWith("password.value")) continue;
      refused++;
      expect.soft(message, field).not.toMatch(RAW_EXPRESSION);
      const examples = /such as (.+?)(?:"?, <nil>|$)/.exec(message)?.[1];
      expect.soft(examples, message).toBeDefined();
      for (const example of examples?.split(/, | or /) ?? []) {
        expect.soft(await refusal(around(example.replaceAll('"', ""))), field).toBeUndefined();
      }
    }
    expect(refused).toBeGreaterThan(15);
  });

  test.each(RELEASES)("a field takes just the texts that its pattern in release %s took", async (release) => {
    const fields = textFields(specOf(crdOf(await releaseTree(release), kind)));
    const patterned = fields.filter(({ schema }) => schema.pattern);
    expect(patterned.length).toBeGreaterThan(10);
    const texts = ["", "1d12h", "1h\n", "2Gi", "a.b", "-A_", "[::1]:88", "*/{namespace}", "\\ é'"];
    for (const { path: field, schema, around } of patterned) {
      const taken = await Promise.all(texts.map(async (text) => !(await refusal(around(text)))));
      expect
        .soft(
          texts.filter((_, at) => taken[at]),
          field,
        )
        .toEqual(texts.filter((text) => new RegExp(schema.pattern).test(text)));
    }
  });

  test("an object with its outer lists full is within the API server's budget for rules", async () => {
    expect(await refusal(largest)).toBeUndefined();
  });

  test("an object that was stored with invalid fields can still be changed elsewhere", async () => {
    const change = { metadata: { finalizers: ["example.com/a"] }, spec: { suspend: true } };
    expect(await request("PATCH", `${path}/stored`, change, MERGE)).toMatchObject(change);
    const status = { error: "invalid" };
    expect(await request("PATCH", `${path}/stored/status`, { status }, MERGE)).toMatchObject({ status });
    await request("PATCH", `${path}/stored`, { metadata: { finalizers: [] } }, MERGE);
  });

  if (kind === "Principals") {
    const hosts = { statefulSets: [{ name: "a" }] };
    test.each([
      [{ keytab: `{pod}${long(123)}`, hosts }, undefined],
      [{ keytab: `{pod}${long(124)}`, hosts }, "must be at most 128 characters with {pod}"],
      [{ keytab: "{namespace}.keytab", hosts }, "with no placeholder but one {pod}"],
      [{ keytab: "{pod}.keytab" }, "must have hosts.statefulSets"],
      [{ keytab: "{pod}.keytab", hosts: { statefulSets: [] } }, "must have hosts.statefulSets"],
    ])("a keytab for each pod is checked at admission: %#", async (entry, sentence) => {
      expect(await refusal({ list: [{ name: "a", ...entry }] })).toEqual(
        sentence && expect.stringContaining(sentence),
      );
    });
  }

  test("a wrong edit gets one sentence", async () => {
    const edits = {
      KrbServer: [
        [{ storage: { size: "10 GB" } }, "must be a size such as 500Mi or 1Gi"],
        [{ storage: { size: "1Mi" } }, "storage.size can only grow"],
      ],
      Principals: [
        [
          { rotation: { every: "weekly" } },
          "must be a duration in d, h, m and s, such as 90s, 5m, 1h30m or 30d",
        ],
        [{ rotation: { every: "0h00m" } }, "must be longer than zero"],
      ],
    }[kind]!;
    await create("edited", leastOf(specOf(crd)));
    for (const [spec, sentence] of edits) {
      const message = await refusalOf(request("PATCH", `${path}/edited`, { spec }, MERGE));
      expect(message).toMatch(
        new RegExp(`is invalid: spec[.a-z]+: Invalid value: "[^"]+": ${sentence as string}$`),
      );
    }
  });
});
