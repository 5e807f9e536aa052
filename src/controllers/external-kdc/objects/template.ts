import type { FileSystem } from "@effect/platform/FileSystem";
import { Context, Effect, Layer } from "effect";
import type { ExternalKdc } from "../../../api/external-kdc.ts";
import { EXTERNAL_KDC_LABEL } from "../../../api/names.ts";
import { clientKrb5Conf } from "../../../backends/external/realm.ts";
import { readManifestSpec } from "../../../backends/manifests.ts";
import type { ConfigMap, StatefulSet } from "../../../kube/kind.ts";
import { inheritedBy, ownedMetadata } from "../../../servers/objects/inherited-metadata.ts";
import { CONFIG_HASH_ANNOTATION, configHashOf, podSettings } from "../../../servers/pods/settings.ts";
import { EXTERNAL_KDC, labelsFor } from "../../../servers/server.ts";
import { namesOf } from "../names.ts";

export interface ClientObjects {
  readonly clientConfig: ConfigMap;
  /** It still lacks the defaults of pod-defaults.ts. */
  readonly statefulSet: StatefulSet;
}

type Render = (server: ExternalKdc) => ClientObjects;

const renderer =
  (base: NonNullable<StatefulSet["spec"]>, defaultImage: string): Render =>
  (server) => {
    const { name } = server.metadata;
    const { image = defaultImage, pod = {} } = server.spec;
    const names = namesOf(name);
    const data = { "krb5.conf": clientKrb5Conf(server.spec) };
    const basePod = base.template.spec!;
    const config = { name: "config", configMap: { name: names.clientConfig, defaultMode: 0o444 } };
    const template = {
      metadata: inheritedBy(server, {
        labels: { ...pod.labels, ...labelsFor(EXTERNAL_KDC, name) },
        annotations: { ...pod.annotations, [CONFIG_HASH_ANNOTATION]: configHashOf(data) },
      }),
      spec: {
        ...basePod,
        ...podSettings(basePod, server),
        volumes: [...(basePod.volumes ?? []), config],
        containers: basePod.containers.map((one) => ({ ...one, image, resources: pod.resources ?? {} })),
      },
    };
    const selector = { matchLabels: { [EXTERNAL_KDC_LABEL]: name } };
    return {
      clientConfig: { metadata: ownedMetadata(EXTERNAL_KDC, server, names.clientConfig), data },
      statefulSet: {
        metadata: ownedMetadata(EXTERNAL_KDC, server, names.statefulSet),
        // Nothing connects to the pod, so no Service has this name.
        spec: { ...base, serviceName: names.statefulSet, selector, template },
      },
    };
  };

/** Renders an ExternalKdc's objects from templates/. That ships with the operator, so a read error is a defect. */
export class ClientTemplate extends Context.Tag("ClientTemplate")<
  ClientTemplate,
  { readonly render: Render }
>() {
  static readonly layer = (defaultImage: string): Layer.Layer<ClientTemplate, never, FileSystem> =>
    Layer.effect(
      ClientTemplate,
      Effect.map(Effect.orDie(readManifestSpec<StatefulSet>("client")), (base) => ({
        render: renderer(base, defaultImage),
      })),
    );
}
