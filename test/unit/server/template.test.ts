import { Either, Redacted } from "effect";
import { describe, expect, test } from "vitest";
import { firstGeneration } from "../../../src/kerberos/generations.ts";
import { ownSecretFor } from "../../../src/backends/managed/realm-secret.ts";
import { realmKeysIn } from "../../../src/servers/realm-secret.ts";
import { makesOutdatedClaims } from "../../../src/controllers/server/objects/storage.ts";
import { decodeServer, validate } from "../../../src/controllers/server/validate.ts";
import { bytesOf } from "../../../src/kube/quantity.ts";
import {
  belongsTo,
  contentOf,
  differs,
  keepAllocated,
  keepClaimsAndRestart,
  toWrite,
} from "../../../src/servers/objects/drift.ts";
import { KRB_SERVER } from "../../../src/servers/server.ts";
import { keys, metadata, render, server, trust } from "./fixtures.ts";

const podTemplate = (spec: object) => render(spec).primary.spec!.template;

describe("the objects of a server", () => {
  test.each([
    { replicas: 5 },
    { storage: { size: "5Gi" } },
    { trusts: [trust("B", "Both")] },
    { clientConfig: { libdefaults: { forwardable: "true" } } },
    { external: {} },
    { purgeAfter: "1d", deletionPolicy: "Delete", grants: [{ namespaces: ["a"], principals: ["b"] }] },
  ])("%j restarts no KDC", (spec) => expect(podTemplate(spec)).toEqual(podTemplate({})));

  test.each([
    { tickets: { maxLifetime: "1h" } },
    { tickets: { maxRenewableLifetime: "1d" } },
    { encryptionTypes: ["aes256-cts-hmac-sha384-192", "aes256-cts-hmac-sha1-96"] },
    { image: "kdc:2" },
  ])("%j replaces the pods", (spec) => expect(podTemplate(spec)).not.toEqual(podTemplate({})));

  test("no placeholder is left in a configuration file, and no lifetime overflows", () => {
    const { data } = render({ tickets: { maxLifetime: "99999d" } }).kdcConfig;
    const configuration = Object.entries(data!).filter(([name]) => !name.endsWith(".sh"));
    expect(configuration.map(([, text]) => text).join()).not.toContain("${");
    expect(data!["kdc.conf"]).toContain("max_life = 315360000\n");
  });

  test("a user's labels cannot move a pod out of its selectors", () => {
    const { selector } = render().primary.spec!;
    const labels = Object.fromEntries(Object.keys(selector.matchLabels!).map((label) => [label, "other"]));
    expect(podTemplate({ pod: { labels } }).metadata!.labels).toMatchObject(selector.matchLabels!);
  });

  test.each(["1st", "a.b", "x".repeat(45)])("the name %s cannot be that of its objects", (name) => {
    const problem = Either.flip(validate({ ...server(), metadata: { ...metadata, name } }));
    expect(Either.getOrThrow(problem).message).toContain("metadata.name must");
  });

  test("a stored spec that no longer decodes is invalid", () => {
    const problem = Either.getOrThrow(Either.flip(decodeServer({ metadata, spec: {} })));
    expect([problem.reason, problem.message]).toEqual(["InvalidSpec", "spec.realm is missing."]);
  });

  test("a new realm Secret gives the keys of its seed", () => {
    const secret = ownSecretFor(server(), {}, firstGeneration(Redacted.make(Buffer.alloc(32, 7))));
    expect(Either.getOrThrow(realmKeysIn("EXAMPLE.COM", secret)).id).toBe(keys.id);
  });
});

describe("drift", () => {
  const { service, primary } = render();
  const stored = (object: any, change: (copy: any) => unknown = () => {}) => {
    const copy = JSON.parse(JSON.stringify(toWrite(object, undefined)));
    Object.assign(copy.metadata, { uid: "u", resourceVersion: "7" });
    change(copy);
    return copy;
  };

  test("what the cluster allocates and what others put in the metadata is no drift", () => {
    const live = stored(service, ({ spec, metadata }) => {
      Object.assign(spec, { clusterIP: "192.0.2.1", clusterIPs: ["192.0.2.1"], ipFamilies: ["IPv4"] });
      metadata.labels.team = "a";
      metadata.annotations.note = "b";
    });
    expect(differs(toWrite(service, live, keepAllocated), live, undefined)).toBe(false);
  });

  test("a requested restart is kept", () => {
    const live = stored(primary, ({ spec }) => {
      spec.template.metadata.annotations["kubectl.kubernetes.io/restartedAt"] = "now";
    });
    expect(differs(toWrite(primary, live, keepClaimsAndRestart), live, undefined)).toBe(false);
  });

  test("what a webhook changes costs one write, and a later edit is still seen", () => {
    const live = stored(primary, ({ spec }) => (spec.template.spec.schedulerName = "changed"));
    const wanted = toWrite(primary, live, keepClaimsAndRestart);
    const last = { sent: contentOf(wanted), stored: contentOf(live) };
    expect([differs(wanted, live, undefined), differs(wanted, live, last)]).toEqual([true, false]);
    live.spec.template.spec.hostNetwork = true;
    expect(differs(wanted, live, last)).toBe(true);
  });

  test("what others add stays where they put it, and what the spec no longer says goes", () => {
    const before = render({ pod: { nodeSelector: { a: "b" }, labels: { old: "1" } } }).primary;
    const live = stored(before, ({ spec: { template } }) => {
      template.metadata.labels.added = "1";
      template.spec.runtimeClassName = "added";
      template.spec.containers[0].env.push({ name: "ADDED", value: "1" });
      template.spec.containers[0].args = ["changes what runs"];
      template.spec.containers.unshift({ name: "sidecar", args: ["its own"] });
    });
    const { metadata, spec } = toWrite(primary, live, keepClaimsAndRestart).spec!.template;
    expect(metadata!.labels).toEqual({ ...primary.spec!.template.metadata!.labels, added: "1" });
    expect([spec!.runtimeClassName, spec!.nodeSelector]).toEqual(["added", undefined]);
    expect(spec!.containers.map(({ name, args }) => [name, args])).toEqual([
      ["sidecar", ["its own"]],
      ["kdc", undefined],
      ["kadmin", undefined],
    ]);
    expect(spec!.containers[1]!.env!.at(-1)).toEqual({ name: "ADDED", value: "1" });
  });

  test("an object of release 1 loses what the spec no longer says, and keeps others' annotations", () => {
    const live = stored(render({ pod: { nodeSelector: { a: "b" } } }).primary, ({ metadata }) => {
      metadata.annotations = {
        "krb-operator.novakov-alexey.github.io/annotations": "ours",
        ours: "1",
        theirs: "1",
      };
    });
    const { metadata, spec } = toWrite(primary, live, keepClaimsAndRestart);
    expect(Object.keys(metadata.annotations!)).toEqual([
      "theirs",
      "krb-operator.novakov-alexey.github.io/fields",
    ]);
    expect(spec!.template.spec!.nodeSelector).toBeUndefined();
  });

  test("a restored object is ours by its label, and gets the present owner", () => {
    const live = stored(service, ({ metadata }) => (metadata.ownerReferences[0].uid = "earlier"));
    expect(belongsTo(KRB_SERVER, "krb", live)).toBe(true);
    expect(toWrite(service, live).metadata.ownerReferences).toEqual(service.metadata.ownerReferences);
  });

  test("labels that a tenant can set do not make an object ours", () => {
    const labels = { "app.kubernetes.io/managed-by": "krb-operator", "app.kubernetes.io/instance": "krb" };
    expect(belongsTo(KRB_SERVER, "krb", { metadata: { name: "krb-admin", labels } })).toBe(false);
  });
});

test("sizes are compared by their bytes", () => {
  expect(["1Gi", "1536Mi", "1.5Gi", "2k", "1G", "1e3", "1500m", "7"].map(bytesOf)).toEqual([
    2 ** 30,
    1.5 * 2 ** 30,
    1.5 * 2 ** 30,
    2000,
    1e9,
    1000,
    1.5,
    7,
  ]);
  const { primary } = render();
  expect(["1024Mi", "1G", "1025Mi"].map((size) => makesOutdatedClaims(primary, primary, size))).toEqual([
    false,
    false,
    true,
  ]);
  expect(makesOutdatedClaims(render({ storage: { type: "Ephemeral" } }).primary, primary, "1Gi")).toBe(false);
});
