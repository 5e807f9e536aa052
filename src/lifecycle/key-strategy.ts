import type { KerberosKey, Principal } from "../kerberos/principal.ts";
import type { RealmKeys } from "../kerberos/realm-keys.ts";
import type { KeySpec, NamespaceInput } from "./input.ts";
import { activeKeysOf, type KeyState, type OwnedPrincipal, type StagedKey } from "./state.ts";

/** A key version to write to the KDC, and what to remember of where it came from. */
export interface NewKey extends Pick<Principal, "keys" | "password"> {
  readonly keyState: Pick<KeyState, "source" | "nonce" | "sealed" | "proof"> &
    Partial<Pick<KeyState, "keyedAt">>;
}

/**
 * How one kind of KDC makes and switches keys. Its backend names it. When that happens, and all else about a
 * principal, is the same for every KDC and is decided in this folder. All functions are pure.
 */
export interface KeyStrategy {
  /** False for a KDC that takes only passwords. No Secret's keys are then adopted, and a lost key comes back through its password. */
  readonly setsKeys: boolean;
  /** A key that replaces the active one at once: for a new principal, a changed password or a rekey. */
  readonly newKey: (keySpec: KeySpec, version: number, input: NamespaceInput) => NewKey;
  /** Chooses the next key, and notes it in the state. Returns `owned` itself if that has a usable staged key. */
  readonly stage: (owned: OwnedPrincipal, input: NamespaceInput) => OwnedPrincipal;
  /** For KeepType, just after the switch to `switched`: stages a key of the realm's first type, if that had another. */
  readonly stageReturn: (owned: OwnedPrincipal, switched: StagedKey, input: NamespaceInput) => OwnedPrincipal;
  /** The staged key, for the switch. */
  readonly stagedKey: (staged: StagedKey, input: NamespaceInput) => NewKey;
  /**
   * All that a keytab gets, in the order of the file. A version above the staged one must be a copy of the active
   * key, which keeps clients from using the staged key too early.
   */
  readonly keytabKeys: (owned: OwnedPrincipal, keys: RealmKeys) => ReadonlyArray<KerberosKey>;
}

/**
 * What a keytab gets beside the principal's keys, while `next` is staged under a higher version. Clients log in with
 * the highest version of the type that the KDC names, and Heimdal looks only at the highest of any type, so the
 * active key is there too.
 */
export const whileStaged = (
  principal: Principal,
  staged: StagedKey,
  next: ReadonlyArray<KerberosKey>,
): ReadonlyArray<KerberosKey> => {
  const active = activeKeysOf(principal);
  const activeAs = (version: number) => active.map((key) => ({ ...key, version }));
  if (next.some(({ type }) => active.some((key) => key.type === type)))
    return [...activeAs(staged.version + 1), ...next];
  return [...next, ...(staged.repeatsActive ? activeAs(staged.version) : [])];
};
