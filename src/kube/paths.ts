import type { Kind } from "./kind.ts";
import type { Ref } from "./object.ts";
import type { Request } from "./request.ts";

const METHODS = {
  get: "GET",
  list: "GET",
  watch: "GET",
  create: "POST",
  update: "PUT",
  patch: "PATCH",
  delete: "DELETE",
};
export type Verb = keyof typeof METHODS;

export type Query = Readonly<Record<string, string | number | boolean | undefined>>;

export const groupPath = (apiVersion: string): string =>
  `/${apiVersion.includes("/") ? "apis" : "api"}/${apiVersion.split("/").map(segment).join("/")}`;

/** Escapes a name, so that one from a user cannot add or remove a segment of the path. */
const segment = (text: string): string =>
  text === "." || text === ".."
    ? text.replaceAll(".", "%252E")
    : encodeURIComponent(Buffer.from(text).toString());

const queryString = (query: Query): string => {
  const pairs = Object.entries(query).filter(([, value]) => value !== undefined);
  return pairs.map(([name, value], at) => `${at ? "&" : "?"}${name}=${encodeURIComponent(value!)}`).join("");
};

/** The request for a verb on a collection or an object, with the names that an error message needs. */
export const locate = (
  verb: Verb,
  kind: Kind,
  ref: Partial<Ref>,
  query: Query = {},
  subresource?: string,
): Request => {
  const namespace = kind.namespaced ? ref.namespace : undefined;
  const tail = subresource ? `/${subresource}` : "";
  const path =
    groupPath(kind.apiVersion) +
    (namespace ? `/namespaces/${segment(namespace)}` : "") +
    `/${kind.plural}` +
    // An empty name must not turn a request for one object into one for all of them.
    (ref.name === undefined || verb === "create" ? "" : `/${segment(ref.name || ".")}`);
  return {
    verb,
    method: METHODS[verb],
    resource: kind.plural + tail,
    namespace,
    objectName: ref.name,
    path: path + tail + queryString(query),
  };
};
