import { createHash } from "node:crypto";
import { Context, Layer, Redacted } from "effect";
import { type KrbServer, KrbServers } from "../../../api/krb-server.ts";
import { KDC_LABEL } from "../../../api/names.ts";
import { inheritedBy } from "../../../backends/managed/inherited-metadata.ts";
import { type Hosts, labelsOf, namesOf } from "../../../backends/managed/names.ts";
import { adminPassword } from "../../../backends/managed/system-principals.ts";
import type { RealmKeys } from "../../../kerberos/realm-keys.ts";
import type { ConfigMap, PodDisruptionBudget, Secret, Service, StatefulSet } from "../../../kube/kind.ts";
import type { ObjectMeta } from "../../../kube/object.ts";
import { ownerReference } from "../../../runtime/owners.ts";
import { kdcFiles, kdcKeytabs } from "./kdc-files.ts";
import { statefulSetSpec } from "./stateful-set.ts";
import { readTemplateFiles, type TemplateFiles } from "./template-files.ts";

/** All objects that a server can have. The caller decides which of the optional ones exist. */
export interface KdcObjects {
  readonly kdcSecret: Secret;
  readonly kdcConfig: ConfigMap;
  readonly admin: Secret;
  readonly clientConfig: (data: Readonly<Record<string, string>>) => ConfigMap;
  readonly service: Service;
  readonly peers: Service;
  readonly external: Service;
  readonly primary: StatefulSet;
  readonly replica: StatefulSet;
  readonly disruptionBudget: PodDisruptionBudget;
}

export type Render = (server: KrbServer, keys: RealmKeys, hosts: Hosts) => KdcObjects;

/** Turns a KrbServer into the objects that it is made of. */
export class KdcTemplate extends Context.Tag("KdcTemplate")<KdcTemplate, { readonly render: Render }>() {
  static readonly layer = (defaultImage: string): Layer.Layer<KdcTemplate> =>
    Layer.sync(KdcTemplate, () => ({ render: renderer(readTemplateFiles(), defaultImage) }));
}

const owned = (server: KrbServer, name: string, annotations?: ObjectMeta["annotations"]): ObjectMeta => ({
  name,
  namespace: server.metadata.namespace,
  ...inheritedBy(server, { labels: labelsOf(server.metadata.name), annotations }),
  ownerReferences: [ownerReference(KrbServers, server)],
});

export const renderer =
  (templates: TemplateFiles, defaultImage: string): Render =>
  (server, keys, hosts) => {
    const { image = defaultImage, external } = server.spec;
    const names = namesOf(server.metadata.name);
    const meta = (name: string) => owned(server, name);
    const selector = { [KDC_LABEL]: server.metadata.name };
    const files = kdcFiles(templates, server.spec, hosts);
    const configHash = createHash("sha256").update(JSON.stringify(files)).digest("hex").slice(0, 16);
    const workload = { server, hosts, image, realmId: keys.id, configHash };
    const password = Buffer.from(Redacted.value(adminPassword(keys))).toString("base64");
    return {
      kdcSecret: { metadata: meta(names.kdc), type: "Opaque", data: kdcKeytabs(keys, hosts) },
      kdcConfig: { metadata: meta(names.kdc), data: files },
      admin: { metadata: meta(names.admin), type: "Opaque", data: { krb5_pass: password } },
      clientConfig: (data) => ({ metadata: meta(names.clientConfig), data }),
      service: { metadata: meta(names.service), spec: { ...templates.service, selector } },
      peers: { metadata: meta(names.peers), spec: { ...templates.peers, selector } },
      external: {
        metadata: owned(server, names.external, external?.annotations),
        spec: {
          ...templates.service,
          selector,
          type: external?.type,
          ports: templates.service.ports?.filter(({ name }) => name !== "kadmin"),
          externalTrafficPolicy: "Cluster",
          ...(external?.type === "LoadBalancer" && {
            allocateLoadBalancerNodePorts: true,
            loadBalancerSourceRanges: external.loadBalancerSourceRanges,
          }),
        },
      },
      primary: {
        metadata: meta(names.primary),
        spec: statefulSetSpec(templates.statefulSet, "primary", workload),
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
