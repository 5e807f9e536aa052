import type { Redacted } from "effect";
import type { RotationStrategy } from "../api/rotation.ts";
import type { KerberosKey, Principal } from "../kerberos/principal.ts";
import type { RealmKeys } from "../kerberos/realm-keys.ts";
import type { PrincipalSettings } from "../kerberos/settings.ts";
import type { Window } from "../runtime/window.ts";
import type { Failure } from "./failure.ts";
import type { KeyStrategy } from "./key-strategy.ts";
import type { KeyState, PeopleRules } from "./state.ts";

export type Password = Redacted.Redacted<string>;

/**
 * The kind of key that a claim asks for. A key always goes into the Secret, but its password only on request.
 * `Any` accepts the key that the KDC has, and so keeps other claims from replacing it.
 */
export type KeySpec =
  | { readonly _tag: "Random"; readonly publishesPassword: boolean }
  | { readonly _tag: "Static"; readonly publishesPassword: boolean; readonly password: Password }
  | { readonly _tag: "Initial"; readonly publishesPassword: true }
  | { readonly _tag: "Any"; readonly publishesPassword: boolean };

/**
 * The state of a Principals object. `paused` is suspended, invalid, or in a namespace that cannot be read.
 * `missing` was removed without its finalizer, and becomes `gone` when the grace period has passed.
 */
export type ObjectState = "active" | "paused" | "terminating" | "missing" | "gone";

/** One entry's interest in a principal. Objects of one namespace share a principal by each claiming it. */
export interface Claim {
  readonly object: string;
  /** A paused claim keeps the principal as it is. A claim also terminates when its entry is removed. */
  readonly state: "active" | "paused" | "terminating";
  readonly keySpec: KeySpec;
  readonly secret: string;
  /** Whether others may get tickets for the principal. Undefined unless the claim is active. */
  readonly service?: boolean;
  readonly disabled?: boolean;
  readonly pac?: boolean;
  /** Undefined unless the claim is active, and its settings are valid. */
  readonly settings?: PrincipalSettings;
  /** Whether the principal is to stay enabled after the object is deleted. */
  readonly retain: boolean;
  /** The time between scheduled rotations. All times here are in milliseconds. */
  readonly every?: number;
  readonly window?: Window;
  readonly propagationDelay: number;
  /** Only if the object itself names one. */
  readonly strategy?: RotationStrategy;
  /** Tokens of the rotate and rekey annotations that the object's status does not yet show as handled. */
  readonly rotate?: string;
  readonly rekey?: string;
  /** The token of this principal's part of the reset annotation. */
  readonly reset?: string;
}

/** The replacement of a workload's pods by ones that have a staged key. */
export interface Rollout {
  /** Its kind and name. */
  readonly workload: string;
  /** Why it will not finish without a person, and the remedy. */
  readonly obstacle?: string;
}

/** A principal's keys and state as a keytab Secret has them, according to a record that the realm signed. */
export interface SecretCopy {
  readonly namespace: string;
  readonly secret: string;
  /** The Principals object that wrote the Secret. */
  readonly owner: string;
  readonly keyState: KeyState;
  /** The version and the encryption type of the active key. */
  readonly version: number;
  readonly type: number;
  readonly service: boolean;
  /** When this Secret got the staged key. */
  readonly stagedSince?: number;
  /** A rollout that has yet to bring the staged key from this Secret to its pods. */
  readonly rollout?: Rollout;
  /** The Secret's data keys that have its keys. */
  readonly keytabs?: ReadonlyArray<string>;
  readonly keys: () => ReadonlyArray<KerberosKey>;
}

/** Keys from an adopted Secret, with the password that it published, if any. */
export interface ImportedKeys {
  readonly keys: ReadonlyArray<KerberosKey>;
  readonly password?: Password;
}

/** Allows creating the principal. It is given only after the target Secret was read, which may already have its keys. */
export interface CreatePermit {
  readonly namespace: string;
  readonly object: string;
  readonly imported?: ImportedKeys;
}

/** The settings of a realm that decisions depend on. */
export interface RealmSettings {
  /** Derives secrets and signs records, from a seed that belongs to the realm. */
  readonly keys: RealmKeys;
  /** The encryption types for new keys, the preferred one first. */
  readonly types: readonly [number, ...Array<number>];
  /** The types that the published krb5.conf lets clients log in with. */
  readonly permitted: ReadonlySet<number>;
  /** These two are for a principal none of whose objects names its own. */
  readonly defaultStrategy: RotationStrategy;
  readonly defaultWindow?: Window;
  readonly hasTrusts: boolean;
  readonly people?: PeopleRules;
  /** The KDC gives every ticket a PAC, so that is not the operator's to set. */
  readonly alwaysPac?: boolean;
  /** Set while the server is not ready. Principals are then disabled as usual, and nothing else is done. */
  readonly revokesOnly?: boolean;
  readonly ticketLifetime: number;
  readonly purgeAfter: number;
}

/** All that one decision on one principal depends on. */
export interface DecisionInput {
  readonly name: string;
  readonly now: number;
  readonly realm: RealmSettings;
  /** The principal as the KDC has it. */
  readonly current: Principal | undefined;
  readonly createPermit?: CreatePermit;
  /** Its copies in the Secrets of every namespace. */
  readonly copies: ReadonlyArray<SecretCopy>;
  readonly claims: (namespace: string) => ReadonlyArray<Claim>;
  /** Whether the namespace may have this name. Undefined if the operator cannot see enough to know. */
  readonly granted: (namespace: string) => boolean | undefined;
  /** Whether a grant lets the namespace set okAsDelegate on this name. Undefined if its labels are not known. */
  readonly mayDelegate: (namespace: string) => boolean | undefined;
  readonly denied: (namespace: string) => boolean;
  /** Why the namespace may not have this as one more principal. */
  readonly overQuota: (namespace: string) => Failure | undefined;
  /** Undefined when the namespace cannot be read. */
  readonly namespaceUid: (namespace: string) => string | undefined;
  readonly objectState: (namespace: string, object: string) => ObjectState;
  /** Returns an unguessable text, which is new at each call. */
  readonly nonce: () => string;
  readonly keyStrategy: KeyStrategy;
}

/** The input once the principal's namespace is known, with that namespace's claims and copies only. */
export interface NamespaceInput extends Omit<DecisionInput, "claims" | "objectState"> {
  readonly claims: ReadonlyArray<Claim>;
  readonly objectState: (object: string) => ObjectState;
}

export const inNamespace = (input: DecisionInput, namespace: string): NamespaceInput => ({
  ...input,
  claims: input.claims(namespace),
  copies: input.copies.filter((copy) => copy.namespace === namespace),
  objectState: (object) => input.objectState(namespace, object),
});

export const isMissing = (state: ObjectState): boolean => state === "missing" || state === "gone";
