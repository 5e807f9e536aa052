import type { Redacted } from "effect";
import type { KerberosKey, Principal } from "../kerberos/principal.ts";
import type { RealmKeys } from "../kerberos/realm-keys.ts";
import type { Failure } from "./failure.ts";
import type { KeyState } from "./state.ts";

export type Password = Redacted.Redacted<string>;

/** The kind of key that a claim asks for. `Any` takes what the KDC has, and so objects to a change. */
export type Wish =
  | { readonly _tag: "Random"; readonly published: boolean }
  | { readonly _tag: "Static"; readonly published: boolean; readonly password: Password }
  | { readonly _tag: "Initial"; readonly published: true }
  | { readonly _tag: "Any"; readonly published: boolean };

/** One object's interest in a principal. */
export interface Claim {
  readonly object: string;
  /** `frozen` keeps the principal as it is. `leaving` is an object that is being deleted, or has dropped the entry. */
  readonly mode: "active" | "frozen" | "leaving";
  readonly wish: Wish;
  readonly secret: string;
  /** Undefined when the claim has no opinion. */
  readonly service?: boolean;
  readonly disabled?: boolean;
  readonly retain: boolean;
  readonly every?: number;
  readonly propagationDelay: number;
  /** Tokens of requests that the object has not seen carried out. */
  readonly rotate?: string;
  readonly rekey?: string;
}

/** A principal as a valid record has it. */
export interface Holding {
  readonly namespace: string;
  readonly secret: string;
  readonly owner: string;
  readonly life: KeyState;
  readonly version: number;
  readonly type: number;
  readonly service: boolean;
  /** When this Secret got the staged key. */
  readonly stagedSince?: number;
  readonly keys: () => ReadonlyArray<KerberosKey>;
}

/** Keys from an adopted Secret, with the password that it published, if any. */
export interface Import {
  readonly keys: ReadonlyArray<KerberosKey>;
  readonly password?: Password;
}

/** Leave to create the principal. Only an object that has checked its Secret gives it. */
export interface Origin {
  readonly namespace: string;
  readonly object: string;
  readonly imported?: Import;
}

/** `vanished` is absent for the whole grace period, and in a complete list after it. */
export type Presence = "active" | "frozen" | "leaving" | "absent" | "vanished";

export interface Policy {
  readonly keys: RealmKeys;
  /** The encryption types for new keys, the preferred one first. */
  readonly types: readonly [number, ...Array<number>];
  /** The types that the published krb5.conf lets clients log in with. */
  readonly permitted: ReadonlySet<number>;
  /** Set while the server is not ready. Principals are then disabled as usual, and nothing else is done. */
  readonly revokesOnly?: boolean;
  readonly ticketLifetime: number;
  readonly purgeAfter: number;
}

/** All that one decision on one principal depends on. */
export interface Situation {
  readonly name: string;
  readonly now: number;
  readonly policy: Policy;
  readonly current: Principal | undefined;
  readonly origin: Origin | undefined;
  /** From every namespace. */
  readonly holdings: ReadonlyArray<Holding>;
  readonly claims: (namespace: string) => ReadonlyArray<Claim>;
  /** Undefined when that cannot be told, or the namespace is not watched. */
  readonly granted: (namespace: string) => boolean | undefined;
  readonly denied: (namespace: string) => boolean;
  /** Why the namespace may not have this as one more principal. */
  readonly overQuota: (namespace: string) => Failure | undefined;
  /** Undefined when it cannot be read. */
  readonly namespaceUid: (namespace: string) => string | undefined;
  readonly presence: (namespace: string, object: string) => Presence;
  /** Unguessable, and new at each call. */
  readonly nonce: () => string;
}

/** A situation, narrowed to the namespace that the principal belongs to. */
export interface Owned extends Pick<Situation, "name" | "now" | "policy" | "nonce" | "holdings"> {
  readonly claims: ReadonlyArray<Claim>;
  readonly presence: (object: string) => Presence;
}

export const narrow = (situation: Situation, namespace: string): Owned => ({
  ...situation,
  claims: situation.claims(namespace),
  holdings: situation.holdings.filter((holding) => holding.namespace === namespace),
  presence: (object) => situation.presence(namespace, object),
});
