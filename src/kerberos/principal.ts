import type { Redacted } from "effect";
import type { PasswordState } from "./password-state.ts";
import type { PrincipalSettings } from "./settings.ts";

export interface KerberosKey {
  readonly version: number;
  /** The encryption type's number. */
  readonly type: number;
  readonly value: Redacted.Redacted<Buffer>;
}

/** One entry of a realm's database. */
export interface Principal {
  /** Without the realm. */
  readonly name: string;
  /** Newest version first. Within a version, tickets are issued under the first key. */
  readonly keys: ReadonlyArray<KerberosKey>;
  /** Set when a key cannot be decrypted. `keys` is then empty, and a write keeps the stored ones. */
  readonly unreadable?: true;
  /** Only in a write, and only for a KDC that cannot be given keys: the password to set, which gives `keys[0]`. */
  readonly password?: Redacted.Redacted<string>;
  /** False when tickets are refused. An expiry date is in `settings`. */
  readonly enabled: boolean;
  /** Whether others can get tickets for it. */
  readonly service: boolean;
  /** Whether it may change its own password or keys. */
  readonly selfService: boolean;
  /** True when its password has an expiry date or must be changed. */
  readonly passwordExpires: boolean;
  /** More on the password of a principal with `selfService`, in a KDC that the operator runs. */
  readonly passwordState?: PasswordState;
  /** In Active Directory, `passwordExpires` stands for any edit by hand, and these are the attributes. */
  readonly edits?: ReadonlyArray<string>;
  /** Whether tickets for it have a PAC. In a write, undefined keeps what the KDC has or gives by default. */
  readonly pac?: boolean;
  /** In a write, undefined clears the expiry, and keeps the rest as the KDC has it or gives it by default. */
  readonly settings?: PrincipalSettings;
  readonly attributes: Readonly<Record<string, string>>;
  /** The database's own form of the entry, so that a write keeps what the fields above leave out. */
  readonly stored?: Redacted.Redacted<string>;
}

export const blankPrincipal = (name: string): Principal => ({
  name,
  keys: [],
  enabled: true,
  service: true,
  selfService: false,
  passwordExpires: false,
  attributes: {},
});
