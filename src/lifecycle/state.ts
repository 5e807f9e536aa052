import { isKnown } from "../kerberos/keys.ts";
import type { KerberosKey, Principal } from "../kerberos/principal.ts";
import type { PrincipalSettings } from "../kerberos/settings.ts";

export const NAMESPACE_ATTRIBUTE = "krb-operator/namespace";
export const STATE_ATTRIBUTE = "krb-operator/state";
const FORMAT = 1;

/**
 * Where the active key came from.
 * - `random`: from no password that the operator knows.
 * - `generated`: from a random password, which `nonce` or `sealed` gives again.
 * - `static`: from the user's password.
 * - `adopted`: from an adopted Secret, and not from the entry's static password. It stays until that password changes.
 * - `initial`: from a person's first password, or from whatever they changed it to.
 */
export type KeySource = "random" | "generated" | "static" | "adopted" | "initial";

/** The next key of a rotation, which Secrets get before the KDC does. It is derived from the nonce. */
export interface StagedKey {
  readonly version: number;
  readonly type: number;
  /** Where one password gives several types. */
  readonly moreTypes?: ReadonlyArray<number>;
  readonly nonce: string;
  /** Keytabs have the active key under this version too. A key that release 1 staged keeps the keytab that it has. */
  readonly repeatsActive?: true;
}

/** A staged key's nonce begins with the tag of the generation that derives it, since it outlasts a rotation of the realm. */
export const taggedNonce = (tag: string | undefined, nonce: string): string =>
  tag ? `${tag}.${nonce}` : nonce;

export const tagOfNonce = (nonce: string): string | undefined => /^(\w+)\./.exec(nonce)?.[1];

/** The two steps of a KeepType rotation have one nonce, and differ in the type. */
export const sameStaged = (a: StagedKey | undefined, b: StagedKey | undefined): boolean =>
  a?.nonce === b?.nonce && a?.type === b?.type;

/**
 * The key that was active between the two switches of a KeepType rotation. Only keytabs keep it, until its last
 * ticket has expired. In the KDC it would still log in, since it has the version of the key that replaced it.
 */
export type TransitKey = readonly [version: number, type: number, nonce: string, until: number];

/** In place of a generation's tag, for a state that may be from a leak. No generation has it. */
export const LEAKED_TAG = "leaked";

/** What must survive the loss of the KDC's data, so Secrets' records store it too. */
export interface KeyState {
  /** When its present namespace got the principal. Times are in milliseconds since 1970. */
  readonly claimedAt: number;
  readonly source: KeySource;
  /** When the active key was made. */
  readonly keyedAt: number;
  /** The tag of the realm Secret's generation that gives the next three their meaning. The first has none. */
  readonly generation?: string;
  readonly nonce?: string;
  /** The password, encrypted with the realm's keys. */
  readonly sealed?: string;
  /** A keyed hash of the active key and its password, so that checking a password needs no slow derivation. */
  readonly proof?: string;
  readonly rotatedAt?: number;
  readonly staged?: StagedKey;
  /** Older key versions, each with the time when its last ticket has expired. */
  readonly retiring?: ReadonlyArray<readonly [version: number, until: number]>;
  readonly transit?: ReadonlyArray<TransitKey>;
  /** Tokens of the rotate and rekey requests that were carried out. Written with the keys, each acts once. */
  readonly handled?: ReadonlyArray<string>;
  /** The active key came from an adopted Secret, and has not changed since. */
  readonly imported?: true;
  /** Keys up to this version were in the realm when it leaked, and only a person can replace them. */
  readonly leaked?: number;
  /** A keyed hash of the static password that its entry had then. Any key that this gives has leaked too. */
  readonly leakedPassword?: string;
  /** An entry has `disabled: true`. */
  readonly disabled?: true;
  /** Whether tickets for it are to have a PAC. Absent while it keeps what release 1 or an administrator gave it. */
  readonly pac?: boolean;
  /** What its entries ask for. A setting that is not here, other than the expiry, is left to administrators. */
  readonly settings?: PrincipalSettings;
  /** When that last changed. */
  readonly settingsAt?: number;
  /** What administrators had set where entries now ask for something. */
  readonly displaced?: PrincipalSettings;
  /** A person no longer has the first password that their Secret publishes. */
  readonly passwordChanged?: true;
}

/** The part of a realm's rules for people that each of their entries in the KDC must reflect. */
export interface PeopleRules {
  readonly maxAge?: number;
  readonly mustChange?: true;
}

/** What the operator stores in the KDC, in the attributes of each principal that it owns. */
export interface PrincipalState {
  readonly namespace: string;
  readonly keyState: KeyState;
  /** One object that claims it. That object's pass revokes the principal when the last claim has gone. */
  readonly holder?: string;
  /** Objects with `deletionPolicy: Retain`. While one is listed, the principal stays enabled without a claim. */
  readonly retainedBy?: ReadonlyArray<string>;
  /** When it was revoked. It is purged some time after. */
  readonly revokedAt?: number;
  /** The name is in the server's `deny`. */
  readonly denied?: true;
  /** Distinguishes the namespace from a later one of the same name. Absent where it could not be read. */
  readonly namespaceUid?: string;
  /** Since when the holder has been missing. It is stored so that a restart does not prolong the grace period. */
  readonly orphanedAt?: number;
  /** The rules that were last applied to a person. */
  readonly people?: PeopleRules;
}

/** A principal that the operator owns. Decisions change `state`, and `toPrincipal` writes that into its attributes. */
export interface OwnedPrincipal {
  readonly principal: Principal;
  readonly state: PrincipalState;
}

/** The attribute's JSON, in which two fields have other names. templates/list.awk finds a member by the first use of its name. */
type StoredState = Omit<PrincipalState, "keyState" | "revokedAt"> & {
  v: number;
  life: KeyState;
  disabledAt?: number;
};

export const namespaceOf = (principal: Principal): string | undefined =>
  principal.attributes[NAMESPACE_ATTRIBUTE];

/** `newer` was written by a later operator, and `garbled` cannot be read. */
export const parseState = ({ attributes }: Principal): PrincipalState | "newer" | "garbled" | undefined => {
  const text = attributes[STATE_ATTRIBUTE];
  if (text === undefined) return undefined;
  try {
    const { v, life: keyState, disabledAt: revokedAt, ...state } = JSON.parse(text) as StoredState;
    if (v > FORMAT) return "newer";
    return typeof keyState.claimedAt === "number" ? { ...state, keyState, revokedAt } : "garbled";
  } catch {
    return "garbled";
  }
};

/** Undefined for a principal that the operator does not own, or that an administrator has just handed over. */
export const stateOf = (principal: Principal): PrincipalState | undefined => {
  const state = parseState(principal);
  return typeof state === "object" && state.namespace === namespaceOf(principal) ? state : undefined;
};

const parsedStates = new WeakMap<Principal, PrincipalState | undefined>();

/** `stateOf`, parsed once for each version of a principal. At 10,000, that takes a scan of a realm from 28 ms to 1 ms. */
export const cachedStateOf = (principal: Principal): PrincipalState | undefined => {
  if (!parsedStates.has(principal)) parsedStates.set(principal, stateOf(principal));
  return parsedStates.get(principal);
};

/** The state that a principal had before an administrator handed it over, by changing its namespace attribute. */
export const formerStateOf = (principal: Principal): PrincipalState | undefined => {
  const state = parseState(principal);
  return typeof state === "object" && state.namespace !== namespaceOf(principal) ? state : undefined;
};

/** Whether the operator means it to be disabled. */
export const isDisabled = ({ revokedAt, denied, keyState }: PrincipalState): boolean =>
  revokedAt !== undefined || denied === true || keyState.disabled === true;

export const isPerson = ({ keyState }: Pick<PrincipalState, "keyState">): boolean =>
  keyState.source === "initial";

const unlessEmpty = <A>(list: ReadonlyArray<A> | undefined): ReadonlyArray<A> | undefined =>
  list?.length ? list : undefined;

/** The fields in one fixed order, so that equal states give equal JSON and cause no write. */
export const canonical = (state: KeyState): KeyState => ({
  claimedAt: state.claimedAt,
  source: state.source,
  keyedAt: state.keyedAt,
  generation: state.generation,
  nonce: state.nonce,
  sealed: state.sealed,
  proof: state.proof,
  rotatedAt: state.rotatedAt,
  staged: state.staged,
  retiring: unlessEmpty(state.retiring),
  transit: unlessEmpty(state.transit),
  handled: unlessEmpty(state.handled),
  imported: state.imported,
  leaked: state.leaked,
  leakedPassword: state.leakedPassword,
  disabled: state.disabled,
  pac: state.pac,
  settings: state.settings,
  settingsAt: state.settingsAt,
  displaced: state.displaced,
  passwordChanged: state.passwordChanged,
});

export const toPrincipal = ({ principal, state }: OwnedPrincipal): Principal => ({
  ...principal,
  attributes: {
    ...principal.attributes,
    [NAMESPACE_ATTRIBUTE]: state.namespace,
    [STATE_ATTRIBUTE]: JSON.stringify({
      v: FORMAT,
      namespace: state.namespace,
      life: canonical(state.keyState),
      holder: state.holder,
      retainedBy: unlessEmpty(state.retainedBy),
      disabledAt: state.revokedAt,
      denied: state.denied,
      namespaceUid: state.namespaceUid,
      orphanedAt: state.orphanedAt,
      people: state.people,
    } satisfies StoredState),
  },
});

export const withKeyState = (
  { principal, state }: OwnedPrincipal,
  changes: Partial<KeyState>,
  keys?: ReadonlyArray<KerberosKey>,
): OwnedPrincipal => ({
  principal: keys ? { ...principal, keys } : principal,
  state: { ...state, keyState: { ...state.keyState, ...changes } },
});

export const versionOf = (principal: Principal): number => principal.keys[0]?.version ?? 0;

/** False after someone else has set its password, in a KDC that reveals no key. */
export const hasKnownKey = ({ keys: [active] }: Principal): boolean =>
  active !== undefined && isKnown(active);

/** The keys of the highest version. There are several in Active Directory, and if it was made by hand or adopted. */
export const activeKeysOf = (principal: Principal): ReadonlyArray<KerberosKey> =>
  principal.keys.filter(({ version }) => version === versionOf(principal));

/** Whether clients, who may use only these encryption types, can log in as it. */
export const hasPermittedKey = (principal: Principal, permitted: ReadonlySet<number>): boolean =>
  activeKeysOf(principal).some(({ type }) => permitted.has(type));

/** The tags of the generations without which the state would lose a password or a key. */
export const tagsIn = ({ generation, staged, transit = [] }: KeyState): ReadonlyArray<string | undefined> => [
  generation,
  ...(staged ? [tagOfNonce(staged.nonce)] : []),
  ...transit.map(([, , nonce]) => tagOfNonce(nonce)),
];
