import type { KerberosKey, Principal } from "../kerberos/principal.ts";

export const NAMESPACE_ATTRIBUTE = "krb-operator/namespace";
export const STATE_ATTRIBUTE = "krb-operator/state";
const FORMAT = 1;

/**
 * Where the active key came from.
 * - `random`: from no password that the operator knows.
 * - `generated`: from a random password, which `nonce` or `sealed` gives again.
 * - `static`: from the user's password.
 * - `adopted`: imported for a static password that it does not come from, and kept until that changes.
 * - `initial`: from a person's first password, or from whatever they changed it to.
 */
export type KeySource = "random" | "generated" | "static" | "adopted" | "initial";

export interface StagedKey {
  readonly version: number;
  readonly type: number;
  readonly nonce: string;
}

/** What must outlive the volume, so the KDC and the Secrets' records both hold it. Times are in ms. */
export interface KeyState {
  readonly claimedAt: number;
  readonly source: KeySource;
  readonly keyedAt: number;
  readonly nonce?: string;
  readonly sealed?: string;
  /** A keyed hash that ties the active key to its password, which spares a slow derivation. */
  readonly proof?: string;
  readonly rotatedAt?: number;
  readonly staged?: StagedKey;
  /** Older key versions, each with the time when its last ticket has expired. */
  readonly retiring?: ReadonlyArray<readonly [version: number, until: number]>;
  /** Tokens of the requests that were carried out, stored with the keys so that each acts once. */
  readonly handled?: ReadonlyArray<string>;
  /** The active key came from an adopted Secret, and has not changed since. */
  readonly imported?: true;
  /** An entry has `disabled: true`. */
  readonly disabled?: true;
}

export interface PrincipalState {
  readonly namespace: string;
  readonly life: KeyState;
  /** One object that claims it, whose pass will notice when it no longer does. */
  readonly holder?: string;
  readonly retainedBy?: ReadonlyArray<string>;
  /** When it was revoked. It is purged some time after. */
  readonly disabledAt?: number;
  /** The name is in the server's `deny`. */
  readonly denied?: true;
  /** Tells the namespace from a later one of the same name. Absent where it could not be read. */
  readonly namespaceUid?: string;
  /** Since when the holder has been missing. It is stored so that a restart does not prolong the grace. */
  readonly orphanedAt?: number;
}

/** A principal of ours, while it is being decided on. */
export interface OwnedPrincipal {
  readonly principal: Principal;
  readonly state: PrincipalState;
}

export const namespaceOf = (principal: Principal): string | undefined =>
  principal.attributes[NAMESPACE_ATTRIBUTE];

const parse = (text: string | undefined): PrincipalState | "newer" | undefined => {
  if (text === undefined) return undefined;
  try {
    const { v, ...state } = JSON.parse(text) as PrincipalState & { v: number };
    if (v > FORMAT) return "newer";
    return typeof state.life.claimedAt === "number" ? state : undefined;
  } catch {
    return undefined;
  }
};

const parsed = new WeakMap<Principal, PrincipalState | "newer" | undefined>();

const stored = (principal: Principal): PrincipalState | "newer" | undefined => {
  if (!parsed.has(principal)) parsed.set(principal, parse(principal.attributes[STATE_ATTRIBUTE]));
  return parsed.get(principal);
};

/** Undefined for a principal that is not ours, or that an administrator has just handed over. */
export const stateOf = (principal: Principal): PrincipalState | undefined => {
  const state = stored(principal);
  return state !== "newer" && state?.namespace === namespaceOf(principal) ? state : undefined;
};

/** The state that a principal had before an administrator handed it to another namespace. */
export const formerStateOf = (principal: Principal): PrincipalState | undefined => {
  const state = stored(principal);
  return state !== "newer" && state?.namespace !== namespaceOf(principal) ? state : undefined;
};

/** Whether the operator means it to be disabled. */
export const isDisabled = ({ disabledAt, denied, life }: PrincipalState): boolean =>
  disabledAt !== undefined || denied === true || life.disabled === true;

/** Whether the state's attribute is there, but cannot be read. */
export const hasGarbledState = (principal: Principal): boolean =>
  principal.attributes[STATE_ATTRIBUTE] !== undefined && stored(principal) === undefined;

export const isFromNewerOperator = (principal: Principal): boolean => stored(principal) === "newer";

const unlessEmpty = <A>(list: ReadonlyArray<A> | undefined): ReadonlyArray<A> | undefined =>
  list?.length ? list : undefined;

/** The fields in one fixed order, so that equal lives give equal JSON. */
export const canonical = (life: KeyState): KeyState => ({
  claimedAt: life.claimedAt,
  source: life.source,
  keyedAt: life.keyedAt,
  nonce: life.nonce,
  sealed: life.sealed,
  proof: life.proof,
  rotatedAt: life.rotatedAt,
  staged: life.staged,
  retiring: unlessEmpty(life.retiring),
  handled: unlessEmpty(life.handled),
  imported: life.imported,
  disabled: life.disabled,
});

export const toPrincipal = ({ principal, state }: OwnedPrincipal): Principal => ({
  ...principal,
  attributes: {
    ...principal.attributes,
    [NAMESPACE_ATTRIBUTE]: state.namespace,
    [STATE_ATTRIBUTE]: JSON.stringify({
      v: FORMAT,
      namespace: state.namespace,
      life: canonical(state.life),
      holder: state.holder,
      retainedBy: unlessEmpty(state.retainedBy),
      disabledAt: state.disabledAt,
      denied: state.denied,
      namespaceUid: state.namespaceUid,
      orphanedAt: state.orphanedAt,
    }),
  },
});

export const withKeyState = (
  { principal, state }: OwnedPrincipal,
  life: Partial<KeyState>,
  keys?: ReadonlyArray<KerberosKey>,
): OwnedPrincipal => ({
  principal: keys ? { ...principal, keys } : principal,
  state: { ...state, life: { ...state.life, ...life } },
});

export const versionOf = (principal: Principal): number => principal.keys[0]?.version ?? 0;
