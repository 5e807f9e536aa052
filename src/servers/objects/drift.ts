import { isDeepStrictEqual } from "node:util";
import { Option, Predicate, Schema } from "effect";
import { GROUP } from "../../api/names.ts";
import type { Service, StatefulSet } from "../../kube/kind.ts";
import type { KubeObject, ObjectMeta, OwnerReference } from "../../kube/object.ts";
import { SERVER_TYPES, type ServerType } from "../server.ts";
import { type Fields, fieldsOf, withAdditions } from "./three-way-merge.ts";

/** Lists the fields that the operator wrote, to distinguish them from those that others added. */
const FIELDS_ANNOTATION = `${GROUP}/fields`;
const FORMAT = 1;
/** Release 1 listed only the annotations that it wrote. */
const RELEASE_1_ANNOTATION = `${GROUP}/annotations`;
const RESTARTED_AT = "kubectl.kubernetes.io/restartedAt";

const isOfType = ({ kind }: ServerType, owner: OwnerReference): boolean =>
  owner.apiVersion === kind.apiVersion && owner.kind === kind.kind;

const isServer = (owner: OwnerReference): boolean => SERVER_TYPES.some((type) => isOfType(type, owner));

/** Goes by the label, or without one by the owner's name. A restored cluster has new UIDs, so never by those. */
export const belongsTo = (type: ServerType, server: string, { metadata }: KubeObject): boolean =>
  (metadata.labels?.[type.label] ??
    metadata.ownerReferences?.find((owner) => isOfType(type, owner))?.name) === server;

/** Copies into `desired` those fields of the live object that the operator must not change. */
export type Keep<A> = (desired: A, live: A) => A;

export const keepAllocated: Keep<Service> = (desired, { spec: live = {} }) => {
  const { type, ports } = desired.spec ?? {};
  const { clusterIP, clusterIPs, ipFamilies, ipFamilyPolicy, loadBalancerClass } = live;
  // By number, since krb5.conf has one port for both protocols, and an update would allocate one for each.
  const nodePortOf = (number: number) =>
    type === "ClusterIP" ? undefined : live.ports?.find(({ port }) => port === number)?.nodePort;
  return {
    ...desired,
    spec: {
      clusterIP,
      clusterIPs,
      ipFamilies,
      ipFamilyPolicy,
      ...desired.spec,
      ...(type === "LoadBalancer" && {
        loadBalancerClass: desired.spec?.loadBalancerClass ?? loadBalancerClass,
      }),
      ports: ports?.map((port) => ({ ...port, nodePort: port.nodePort ?? nodePortOf(port.port) })),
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

/** An object without its status, its bookkeeping, and the values that the API server drops. */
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

/** Without the annotation, every field counts as the operator's, except for others' labels and annotations. */
const fieldsWritten = (live: Content): Fields => {
  const { annotations } = live.metadata;
  const listed = [RELEASE_1_ANNOTATION, ...(annotations?.[RELEASE_1_ANNOTATION]?.split(",") ?? [])];
  return Option.match(decodeFields(annotations?.[FIELDS_ANNOTATION]), {
    onSome: ({ fields }) => fields as Fields,
    onNone: () =>
      fieldsOf({ ...live, metadata: { annotations: Object.fromEntries(listed.map((key) => [key, 0])) } }),
  });
};

/** False for an object of release 1, which does not say. */
export const wroteSpecField = ({ metadata }: KubeObject, field: string): boolean =>
  Option.exists(
    decodeFields(metadata.annotations?.[FIELDS_ANNOTATION]),
    ({ fields }) => "spec" in fields && Predicate.hasProperty(fields.spec, field),
  );

/** The whole object to write. What others have added to `live` stays in it. */
export const toWrite = <A extends KubeObject>(desired: A, live: A | undefined, keep?: Keep<A>): A => {
  const fields = JSON.stringify({ v: FORMAT, fields: fieldsOf(contentOf(desired)) });
  const own = contentOf(live && keep ? keep(desired, live) : desired);
  const present = live && contentOf(live);
  const merged = present ? (withAdditions(present, own, fieldsWritten(present)) as Content) : own;
  const others =
    live?.metadata.ownerReferences?.filter((owner) => !isServer(owner) && !owner.controller) ?? [];
  const metadata = {
    ...(live ?? desired).metadata,
    labels: merged.metadata.labels,
    annotations: { ...merged.metadata.annotations, [FIELDS_ANNOTATION]: fields },
    ownerReferences: [...(desired.metadata.ownerReferences ?? []), ...others],
  };
  return { ...desired, ...merged, metadata };
};

/** Webhooks may change what is sent. Remembering both sides keeps that from counting as drift. */
export interface LastWrite {
  readonly sent: unknown;
  readonly stored: unknown;
}

export const differs = (merged: KubeObject, live: KubeObject, last: LastWrite | undefined): boolean => {
  const [sent, stored] = [contentOf(merged), contentOf(live)];
  return !isDeepStrictEqual(sent, stored) && !isDeepStrictEqual({ sent, stored }, last);
};
