import { Option, Schema } from "effect";
import { StringMap } from "../../api/fields.ts";
import type { KrbServer } from "../../api/krb-server.ts";
import { GROUP } from "../../api/names.ts";
import type { ObjectMeta } from "../../kube/object.ts";
import { mergePatch } from "../../runtime/merge-patch.ts";

type Metadata = Pick<ObjectMeta, "labels" | "annotations">;

/** Lists, as JSON, what a volume claim or realm Secret has inherited. These are only ever patched. */
export const INHERITED_ANNOTATION = `${GROUP}/inherited`;

/** Adds the server's `inheritedMetadata`. The object's own labels and annotations win. */
export const inheritedBy = ({ spec: { inheritedMetadata } }: KrbServer, own: Metadata): Metadata => ({
  labels: { ...inheritedMetadata?.labels, ...own.labels },
  annotations: { ...inheritedMetadata?.annotations, ...own.annotations },
});

/** As `inheritedBy`, and also lists what was inherited, so that it can be removed later. */
export const trackedMetadata = (server: KrbServer, own: Metadata): Metadata => {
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
  server: KrbServer,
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
