import type { V1ObjectMeta, V1OwnerReference } from "@kubernetes/client-node";

/** A generated type as it is on the wire: plain, read-only JSON, with times as text. */
export type Wire<T> = T extends Date
  ? string
  : T extends object
    ? { readonly [K in keyof T]: Wire<T[K]> }
    : T;

export type OwnerReference = Wire<V1OwnerReference>;

/** Names one object. An object's `metadata` is a `Ref` too. */
export interface Ref {
  readonly name: string;
  readonly namespace?: string;
}

export type ObjectMeta = Ref & Wire<V1ObjectMeta>;

export interface KubeObject {
  readonly apiVersion?: string;
  readonly kind?: string;
  readonly metadata: ObjectMeta;
}

/** `namespace/name`, or `name` for a cluster-scoped object. */
export type ObjectKey = string;

/** Joined, since V8 stores the result of a template as its parts as well, and caches keep many keys. */
export const keyOf = (ref: Ref): ObjectKey =>
  ref.namespace ? [ref.namespace, ref.name].join("/") : ref.name;

export const refOf = (key: ObjectKey): Ref => {
  const slash = key.indexOf("/");
  return slash < 0 ? { name: key } : { namespace: key.slice(0, slash), name: key.slice(slash + 1) };
};
