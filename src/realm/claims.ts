import { Context, type Effect } from "effect";
import type { ServerKey } from "../api/servers.ts";
import type { RealmKeys } from "../kerberos/realm-keys.ts";
import type { KubeObject, ObjectKey, ObjectMeta } from "../kube/object.ts";
import type { Claim, ObjectState, SecretCopy } from "../lifecycle/input.ts";
import type { IndexedRealm, Realm } from "./realm.ts";

/** One version of a keytab Secret. It is the same object until the Secret changes. */
export interface PublishedSecret {
  /** As its record states it. */
  readonly realmId: string | undefined;
  /** By principal. Undefined unless the realm signed the record, and nobody has edited the Secret since. */
  readonly copies: (keys: RealmKeys) => ReadonlyMap<string, SecretCopy> | undefined;
}

export interface ClaimsService {
  /** Waits until all objects and Secrets are known. No answer below may be used before that. */
  readonly ready: Effect.Effect<void>;
  /** The claims of one namespace's objects on a principal, the oldest object first. */
  readonly claimsOn: (indexed: IndexedRealm, namespace: string, name: string) => ReadonlyArray<Claim>;
  /** A principal's copies in the Secrets of every namespace. */
  readonly copiesOf: (realm: Realm, name: string) => ReadonlyArray<SecretCopy>;
  /** Undefined unless a Secret with this key has a record. */
  readonly publishedSecret: (key: ObjectKey) => PublishedSecret | undefined;
  /** Every principal of the realm that a Secret has. */
  readonly publishedNames: (realm: Realm) => ReadonlySet<string>;
  /** For each older generation of the realm Secret, by its tag, the keytab Secrets that depend on it. */
  readonly secretsByGeneration: (realm: Realm) => ReadonlyMap<string | undefined, ReadonlyArray<ObjectKey>>;
  /** Makes the copies in large Secrets findable. Their records can be read only with the realm's keys. */
  readonly indexRecords: (realm: Realm) => void;
  readonly object: (key: ObjectKey) => KubeObject | undefined;
  readonly objectState: (indexed: IndexedRealm, namespace: string, object: string) => ObjectState;
  /** Undefined when the operator may not read namespaces, or has not seen this one. */
  readonly namespace: (name: string) => Required<Pick<ObjectMeta, "uid" | "labels">> | undefined;
  /** Whether the operator can list the namespace's objects and Secrets. */
  readonly isVisible: (namespace: string) => boolean;
  /** The objects that ask for a principal in its namespace, and those anywhere that have it in a Secret. */
  readonly objectsUsing: (
    realm: Realm,
    namespace: string | undefined,
    name: string,
  ) => ReadonlyArray<ObjectKey>;
  readonly requeue: (objects: Iterable<ObjectKey>) => void;
  /** Requeues, behind edits, the objects that name a server, and with `indexed` also those that have its principals. */
  readonly requeueAll: (server: ServerKey, indexed?: IndexedRealm) => void;
}

/**
 * What the cluster's Principals objects and keytab Secrets ask of a realm. The Principals controller provides
 * it. Every answer comes from a cache, so nothing can change in the middle of a decision.
 */
export class Claims extends Context.Tag("Claims")<Claims, ClaimsService>() {}
