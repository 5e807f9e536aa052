import { Option, Schema } from "effect";
import { StringMap } from "../../api/fields.ts";
import type { KrbServer } from "../../api/krb-server.ts";
import { GROUP } from "../../api/names.ts";
import type { ObjectMeta } from "../../kube/object.ts";
import { mergePatch } from "../../runtime/merge-patch.ts";

type Metadata = Pick<ObjectMeta, "labels" | "annotations">;

/** On volume claims and the realm Secret, which are only ever patched: what they inherited, as JSON. */
export const INHERITED_ANNOTATION = `${GROUP}/inherited`;

/** The server's `inheritedMetadata`, under the object's own labels and annotations. */
export const inheritedBy = ({ spec: { inheritedMetadata } }: KrbServer, own: Metadata): Metadata => ({
  labels: { ...inheritedMetadata?.labels, ...own.labels },
  annotations: { ...inheritedMetadata?.annotations, ...own.annotations },
});

/** As `inheritedBy`, with a note of what was inherited, so that it can be taken off again. */
export const trackedMetadata = (server: KrbServer, own: Metadata): Metadata => {
  const { inheritedMetadata } = server.spec;
  const note = inheritedMetadata && { [INHERITED_ANNOTATION]: JSON.stringify(inheritedMetadata) };
  return inheritedBy(server, { ...own, annotations: { ...own.annotations, ...note } });
};

const decodeNote = Schema.decodeUnknownOption(
  Schema.parseJson(
    Schema.Struct({ labels: Schema.optional(StringMap), annotations: Schema.optional(StringMap) }),
  ),
);

/**
 * The merge patch that gives an object what the spec says now, if it inherited something else. It acts once
 * for each change of the spec, so it cannot get into a fight with another tool.
 */
export const inheritancePatch = (
  server: KrbServer,
  { annotations }: Metadata,
  own: Metadata,
): object | undefined => {
  const note = annotations?.[INHERITED_ANNOTATION];
  const wanted = trackedMetadata(server, own);
  if (note === wanted.annotations?.[INHERITED_ANNOTATION]) return undefined;
  const before = Option.getOrUndefined(decodeNote(note));
  const inherited = {
    labels: { ...before?.labels },
    annotations: { ...before?.annotations, [INHERITED_ANNOTATION]: note },
  };
  return { metadata: mergePatch(inherited, wanted) };
};
