import { Effect, Option, Schema } from "effect";
import { StringMap } from "../../api/fields.ts";
import { GROUP, NO_PRUNING } from "../../api/names.ts";
import type { KubeError } from "../../kube/errors.ts";
import type { KubeObject, ObjectMeta } from "../../kube/object.ts";
import type { Cache } from "../../runtime/cache.ts";
import { mergePatch } from "../../runtime/merge-patch.ts";
import { ownerReference } from "../../runtime/owners.ts";
import { labelsFor, type Server, type ServerType } from "../server.ts";

type Metadata = Pick<ObjectMeta, "labels" | "annotations">;

/** Lists, as JSON, what an object that outlives its server has inherited. Its metadata is only ever patched. */
export const INHERITED_ANNOTATION = `${GROUP}/inherited`;

/** Adds the server's `inheritedMetadata`. The object's own labels and annotations win. */
export const inheritedBy = ({ spec: { inheritedMetadata } }: Server, own: Metadata): Metadata => ({
  labels: { ...inheritedMetadata?.labels, ...own.labels },
  annotations: { ...inheritedMetadata?.annotations, ...own.annotations },
});

/** The metadata of an object that is deleted with its server. */
export const ownedMetadata = (
  type: ServerType,
  server: Server,
  name: string,
  annotations?: ObjectMeta["annotations"],
): ObjectMeta => ({
  name,
  namespace: server.metadata.namespace,
  ...inheritedBy(server, { labels: labelsFor(type, server.metadata.name), annotations }),
  ownerReferences: [ownerReference(type.kind, server)],
});

/** As `inheritedBy`, and also lists what was inherited, so that it can be removed later. */
export const trackedMetadata = (server: Server, own: Metadata): Metadata => {
  const { inheritedMetadata } = server.spec;
  const list = inheritedMetadata && { [INHERITED_ANNOTATION]: JSON.stringify(inheritedMetadata) };
  return inheritedBy(server, { ...own, annotations: { ...own.annotations, ...list } });
};

const decodeList = Schema.decodeUnknownOption(
  Schema.parseJson(
    Schema.Struct({ labels: Schema.optional(StringMap), annotations: Schema.optional(StringMap) }),
  ),
);

/**
 * The merge patch that updates what an object has inherited. There is one only after the spec has changed,
 * so the operator never keeps undoing another tool's edit.
 */
export const inheritancePatch = (
  server: Server,
  { annotations }: Metadata,
  own: Metadata,
): object | undefined => {
  const list = annotations?.[INHERITED_ANNOTATION];
  const desired = trackedMetadata(server, own);
  if (list === desired.annotations?.[INHERITED_ANNOTATION]) return undefined;
  const before = Option.getOrUndefined(decodeList(list));
  const inherited = {
    labels: { ...before?.labels },
    annotations: { ...before?.annotations, [INHERITED_ANNOTATION]: list },
  };
  return { metadata: mergePatch(inherited, desired) };
};

/** Updates what an object that outlives the server has inherited, if the object exists. */
export const inherit = <A extends KubeObject>(
  type: ServerType,
  server: Server,
  cache: Cache<A>,
  object: A | undefined,
): Effect.Effect<void, KubeError> => {
  const own = { labels: labelsFor(type, server.metadata.name), annotations: NO_PRUNING };
  const patch = object && inheritancePatch(server, object.metadata, own);
  return patch ? Effect.asVoid(cache.patch(object.metadata, patch)) : Effect.void;
};
