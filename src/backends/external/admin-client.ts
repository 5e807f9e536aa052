import type { Effect, Redacted } from "effect";
import type { PrincipalSettings } from "../../kerberos/settings.ts";
import { BackendError, type Refusal, type WriteResult } from "../../realm/backend.ts";

/** The reasons that an ExternalKdc's status shows. A `Refusal` of one name uses them too. */
export type KdcReason = "KdcUnreachable" | "KdcAccessDenied" | "KdcRefused" | "ClockSkew";

/** The KDC as a whole cannot be used. The message is whole sentences, with the KDC's own words and the remedy. */
export class KdcError extends BackendError {
  constructor(
    readonly reason: KdcReason,
    message: string,
    /** The KDC called our password or keytab wrong, so each further try brings our account nearer to a lockout. */
    readonly wrongCredentials = false,
  ) {
    super({ message });
  }
}

/** What the operator sets on a principal, apart from its password. The flags are those of `Principal`. */
export interface AccountSettings {
  readonly enabled: boolean;
  readonly service: boolean;
  /** Undefined where the KDC gives no choice. In a write, undefined keeps what the KDC has. */
  readonly pac?: boolean;
  /** The `settings` of `Principal`. In a write, undefined keeps what the KDC has or gives by default. */
  readonly tickets?: PrincipalSettings;
  /** One line of printable ASCII without quotes, which must come back as it was written. */
  readonly mark: string;
}

/** A principal as an external KDC shows it. Two readings are deeply equal unless it was changed between them. */
export interface Account extends Omit<AccountSettings, "mark"> {
  /** Absent if it has none. Whose mark it is, is not the client's concern. */
  readonly mark?: string;
  /** The version of its newest keys, which each new password raises by one. */
  readonly version: number;
  /** Its password must be changed, or has expired or is about to. Every `Update` lifts that. */
  readonly passwordExpires: boolean;
  /** Where a write takes several steps: whether the last change to it was someone else's. */
  readonly lastChangedByOther?: boolean;
  /** The KDC's own attributes that someone has edited, where `passwordExpires` stands for that. */
  readonly edits?: ReadonlyArray<string>;
  /** What else the client must remember to write it, or to notice a change. */
  readonly details?: Readonly<Record<string, unknown>>;
}

export interface NewPassword {
  readonly password: Redacted.Redacted<string>;
  /** The encryption types of the keys to make from it, with the default salt. */
  readonly types: ReadonlyArray<number>;
}

/** A write takes effect only if the KDC lacks the name, or still has `before`, or `mayDisable` holds. */
export type AccountWrite = { readonly name: string } & (
  | { readonly _tag: "Create"; readonly settings: AccountSettings; readonly password: NewPassword }
  | {
      readonly _tag: "Update";
      readonly before: Account;
      readonly settings: AccountSettings;
      readonly password?: NewPassword;
    }
  | { readonly _tag: "Remove"; readonly before: Account }
);

/**
 * Whether the write disables an account that still has the mark that was read. No other change then makes a conflict,
 * or a tenant could put off its revocation for ever by changing its own password.
 */
export const mayDisable = (write: AccountWrite, present: Account | undefined): boolean =>
  write._tag === "Update" &&
  !write.settings.enabled &&
  !write.password &&
  present?.mark !== undefined &&
  present.mark === write.before.mark;

/** A name that may not be read is `Refused`, and never `Absent`. */
export type Reading =
  { readonly _tag: "Found"; readonly account: Account } | { readonly _tag: "Absent" } | Refusal;

export interface WriteOutcome {
  readonly result: WriteResult;
  /** The name as the KDC has it afterwards, whatever the result. */
  readonly reading: Reading;
  /** It is refused because the KDC took the password, but made keys of another type or salt. */
  readonly madeOtherKeys?: boolean;
}

/**
 * One open connection to the administrative interface of an external KDC. It gets one call at a time, and each call
 * has a deadline. Names are without the realm. After a `KdcError` it is closed, and another is opened.
 */
export interface AdminClient {
  /** The admin server or the URL that it is connected to. */
  readonly address: string;
  /** A reading for each name. With no names it still makes one request, to show that the KDC answers. */
  readonly read: (names: ReadonlyArray<string>) => Effect.Effect<ReadonlyMap<string, Reading>, KdcError>;
  /**
   * An outcome for each name, of which a batch has at most one write. A write that takes several steps disables
   * first, then lifts settings, sets the mark and the password, and sets the rest last. A `Create` that was cut short reads as `Absent`
   * or as an expired account with its mark, so it is finished by the next one, and nobody else's is ever taken for it.
   */
  readonly write: (
    writes: ReadonlyArray<AccountWrite>,
  ) => Effect.Effect<ReadonlyMap<string, WriteOutcome>, KdcError>;
}

/** Waits until so many more requests may be sent. A client calls it before it sends any. */
export type Throttle = (requests: number) => Effect.Effect<void>;

/** How the two kinds of external KDC differ, as far as the code that they share must know. */
export interface KdcTraits {
  /** Whether a password and a mark are written in one step. */
  readonly writesAtomically: boolean;
  /** Whether a password always gives keys of every type. If not, it gives one, and rotation can change the type. */
  readonly keysOfAllTypes: boolean;
  /** Whether the client reads back the type and salt of the keys that a password gave. */
  readonly confirmsKeys: boolean;
  readonly ignoresCase: boolean;
  /** Whether tickets have a PAC whatever an entry says. */
  readonly alwaysPac: boolean;
  /** Whether the operator can limit one principal's ticket lifetimes, and trust it for delegation. */
  readonly setsTicketPolicy: boolean;
}

export const MIT: KdcTraits = {
  writesAtomically: false,
  keysOfAllTypes: false,
  confirmsKeys: true,
  ignoresCase: false,
  alwaysPac: false,
  setsTicketPolicy: true,
};
export const ACTIVE_DIRECTORY: KdcTraits = {
  writesAtomically: true,
  keysOfAllTypes: true,
  confirmsKeys: false,
  ignoresCase: true,
  alwaysPac: true,
  setsTicketPolicy: false,
};

/** No mark is longer, so that one fits in a line of kadmin. */
export const MAX_MARK_LENGTH = 7500;
