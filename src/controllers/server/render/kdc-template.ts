import { FileSystem } from "@effect/platform/FileSystem";
import { Context, Effect, Layer, Redacted } from "effect";
import type { KrbServer } from "../../../api/krb-server.ts";
import { KDC_LABEL } from "../../../api/names.ts";
import { GENERATION_ANNOTATION, type Hosts, namesOf } from "../../../backends/managed/names.ts";
import { adminPassword } from "../../../backends/managed/system-principals.ts";
import { readManifestSpec } from "../../../backends/manifests.ts";
import { stashed } from "../../../kerberos/master-keys.ts";
import { templatePath } from "../../../kerberos/templates.ts";
import type { RealmKeys } from "../../../kerberos/realm-keys.ts";
import type { ConfigMap, PodDisruptionBudget, Secret, Service, StatefulSet } from "../../../kube/kind.ts";
import { ownedMetadata } from "../../../servers/objects/inherited-metadata.ts";
import { configHashOf } from "../../../servers/pods/settings.ts";
import { KRB_SERVER } from "../../../servers/server.ts";
import { externalServiceSpec } from "./external-service.ts";
import { kdcFiles, kdcKeytabs } from "./kdc-files.ts";
import { statefulSetSpec } from "./stateful-set.ts";

/** All objects that a server can have. The caller decides which of the optional ones exist. */
export interface KdcObjects {
  readonly kdcSecret: Secret;
  readonly kdcConfig: ConfigMap;
  readonly admin: Secret;
  readonly clientConfig: (data: Readonly<Record<string, string>>) => ConfigMap;
  readonly service: Service;
  readonly peers: Service;
  readonly kdcs: Service;
  readonly external: Service;
  /** Both StatefulSets still lack the defaults of pod-defaults.ts. */
  readonly primary: StatefulSet;
  readonly replica: StatefulSet;
  readonly disruptionBudget: PodDisruptionBudget;
}

/** `avoidedNode` is one that the primary must not run on. */
type Render = (server: KrbServer, keys: RealmKeys, hosts: Hosts, avoidedNode?: string) => KdcObjects;

const readTemplates = Effect.gen(function* () {
  const fs = yield* FileSystem;
  const read = (path: string) => fs.readFileString(templatePath(path));
  const readFolder = (folder: string) =>
    Effect.flatMap(fs.readDirectory(templatePath(folder)), (names) =>
      Effect.all(Object.fromEntries(names.toSorted().map((name) => [name, read(`${folder}/${name}`)]))),
    );
  return yield* Effect.all({
    statefulSet: readManifestSpec<StatefulSet>("statefulset"),
    service: readManifestSpec<Service>("service"),
    peers: readManifestSpec<Service>("peers"),
    kdcs: readManifestSpec<Service>("kdcs"),
    disruptionBudget: readManifestSpec<PodDisruptionBudget>("disruption-budget"),
    config: readFolder("config"),
    scripts: readFolder("scripts"),
  });
});

/** Renders a KrbServer's objects from templates/. That ships with the operator, so a read error is a defect. */
export class KdcTemplate extends Context.Tag("KdcTemplate")<KdcTemplate, { readonly render: Render }>() {
  static readonly layer = (defaultImage: string): Layer.Layer<KdcTemplate, never, FileSystem> =>
    Layer.effect(
      KdcTemplate,
      Effect.map(Effect.orDie(readTemplates), (files) => ({ render: renderer(files, defaultImage) })),
    );
}

const renderer =
  (templates: Effect.Effect.Success<typeof readTemplates>, defaultImage: string): Render =>
  (server, keys, hosts, avoidedNode) => {
    const { image = defaultImage, external } = server.spec;
    const names = namesOf(server.metadata.name);
    const meta = (name: string) => ownedMetadata(KRB_SERVER, server, name);
    const selector = { [KDC_LABEL]: server.metadata.name };
    const files = kdcFiles(templates, server.spec, hosts);
    const workload = { server, hosts, image, realmId: keys.id, configHash: configHashOf(files) };
    const password = Buffer.from(Redacted.value(adminPassword(keys))).toString("base64");
    const { generation } = stashed(keys);
    const noted = generation > 1 ? { [GENERATION_ANNOTATION]: `${generation}` } : undefined;
    return {
      kdcSecret: {
        metadata: ownedMetadata(KRB_SERVER, server, names.kdc, noted),
        type: "Opaque",
        data: kdcKeytabs(keys, hosts),
      },
      kdcConfig: { metadata: meta(names.kdc), data: files },
      admin: { metadata: meta(names.admin), type: "Opaque", data: { krb5_pass: password } },
      clientConfig: (data) => ({ metadata: meta(names.clientConfig), data }),
      service: { metadata: meta(names.service), spec: { ...templates.service, selector } },
      peers: { metadata: meta(names.peers), spec: { ...templates.peers, selector } },
      kdcs: { metadata: meta(names.kdcs), spec: { ...templates.kdcs, selector } },
      external: {
        metadata: ownedMetadata(KRB_SERVER, server, names.external, external?.annotations),
        spec: externalServiceSpec({ ...templates.service, selector }, external),
      },
      primary: {
        metadata: meta(names.primary),
        spec: statefulSetSpec(templates.statefulSet, "primary", { ...workload, avoidedNode }),
      },
      replica: {
        metadata: meta(names.replica),
        spec: statefulSetSpec(templates.statefulSet, "replica", workload),
      },
      disruptionBudget: {
        metadata: meta(names.disruptionBudget),
        spec: { ...templates.disruptionBudget, selector: { matchLabels: selector } },
      },
    };
  };
