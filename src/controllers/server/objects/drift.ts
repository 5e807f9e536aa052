import { isDeepStrictEqual } from "node:util";
import { Option, Schema } from "effect";
import { KrbServers } from "../../../api/krb-server.ts";
import { GROUP, KDC_LABEL } from "../../../api/names.ts";
import type { Service, StatefulSet } from "../../../kube/kind.ts";
import type { KubeObject, ObjectMeta, OwnerReference } from "../../../kube/object.ts";
import { type Fields, fieldsOf, withAdditions } from "./three-way-merge.ts";

/** The fields that the operator wrote, as JSON, so that they can be told from those that others added. */
const FIELDS_SET = `${GROUP}/fields`;
const FORMAT = 1;
/** What release 1 had in its place: the annotations that came from the spec. */
const ANNOTATIONS_SET = `${GROUP}/annotations`;
const RESTARTED_AT = "kubectl.kubernetes.io/restartedAt";

const isServer = ({ apiVersion, kind }: OwnerReference): boolean =>
  apiVersion === KrbServers.apiVersion && kind === KrbServers.kind;

/** By label, or by the owner's name when someone took the label off. Never by UID. */
export const belongsTo = (server: string, { metadata }: KubeObject): boolean =>
  (metadata.labels?.[KDC_LABEL] ?? metadata.ownerReferences?.find(isServer)?.name) === server;

/** Carries over, from the live object, what is not the operator's to decide. */
export type Keep<A> = (desired: A, live: A) => A;

export const keepAllocated: Keep<Service> = (desired, { spec: live = {} }) => {
  const { type, ports } = desired.spec ?? {};
  const { clusterIP, clusterIPs, ipFamilies, ipFamilyPolicy, loadBalancerClass } = live;
  const nodePortOf = (name?: string) =>
    type === "ClusterIP" ? undefined : live.ports?.find((port) => port.name === name)?.nodePort;
  return {
    ...desired,
    spec: {
      clusterIP,
      clusterIPs,
      ipFamilies,
      ipFamilyPolicy,
      ...(type === "LoadBalancer" && { loadBalancerClass }),
      ...desired.spec,
      ports: ports?.map((port) => ({ ...port, nodePort: nodePortOf(port.name) })),
    },
  };
};

/** Claim templates cannot change, and `kubectl rollout restart` is a request, not drift. */
export const keepClaimsAndRestart: Keep<StatefulSet> = (desired, live) => {
  const spec = desired.spec!;
  const { metadata } = spec.template;
  const restartedAt = live.spec?.template.metadata?.annotations?.[RESTARTED_AT];
  const annotations = { ...(restartedAt && { [RESTARTED_AT]: restartedAt }), ...metadata?.annotations };
  return {
    ...desired,
    spec: {
      ...spec,
      volumeClaimTemplates: live.spec?.volumeClaimTemplates,
      template: { ...spec.template, metadata: { ...metadata, annotations } },
    },
  };
};

const isEmpty = (value: unknown): boolean => value === null || (Array.isArray(value) && value.length === 0);

type Content = Readonly<Record<string, unknown>> & { readonly metadata: Partial<ObjectMeta> };

/** What an object says, without its status, its bookkeeping, and the values that the API server drops. */
export const contentOf = (object: KubeObject): Content => {
  const { labels = {}, annotations = {}, ownerReferences } = object.metadata;
  const metadata = { labels, annotations, ownerReferences };
  const content = { ...object, apiVersion: null, kind: null, status: null, metadata };
  return JSON.parse(
    JSON.stringify(content, (_, value: unknown) => (isEmpty(value) ? undefined : value)),
  ) as Content;
};

const decodeFields = Schema.decodeUnknownOption(
  Schema.parseJson(Schema.Struct({ v: Schema.Literal(FORMAT), fields: Schema.Object })),
);

/** Without a note of them, all fields count as the operator's but for others' labels and annotations. */
const fieldsWritten = (live: Content): Fields => {
  const { annotations } = live.metadata;
  const listed = [ANNOTATIONS_SET, ...(annotations?.[ANNOTATIONS_SET]?.split(",") ?? [])];
  return Option.match(decodeFields(annotations?.[FIELDS_SET]), {
    onSome: ({ fields }) => fields as Fields,
    onNone: () =>
      fieldsOf({ ...live, metadata: { annotations: Object.fromEntries(listed.map((key) => [key, 0])) } }),
  });
};

/** The whole object to write. What others have added to `live` stays in it. */
export const toWrite = <A extends KubeObject>(desired: A, live: A | undefined, keep?: Keep<A>): A => {
  const note = JSON.stringify({ v: FORMAT, fields: fieldsOf(contentOf(desired)) });
  const own = contentOf(live && keep ? keep(desired, live) : desired);
  const present = live && contentOf(live);
  const merged = present ? (withAdditions(present, own, fieldsWritten(present)) as Content) : own;
  const others =
    live?.metadata.ownerReferences?.filter((owner) => !isServer(owner) && !owner.controller) ?? [];
  const metadata = {
    ...(live ?? desired).metadata,
    labels: merged.metadata.labels,
    annotations: { ...merged.metadata.annotations, [FIELDS_SET]: note },
    ownerReferences: [...(desired.metadata.ownerReferences ?? []), ...others],
  };
  return { ...desired, ...merged, metadata };
};

/** What was last sent, and what the API server and its webhooks made of it. */
export interface Written {
  readonly sent: unknown;
  readonly stored: unknown;
}

export const differs = (wanted: KubeObject, live: KubeObject, last: Written | undefined): boolean => {
  const [sent, stored] = [contentOf(wanted), contentOf(live)];
  return !isDeepStrictEqual(sent, stored) && !isDeepStrictEqual({ sent, stored }, last);
};
