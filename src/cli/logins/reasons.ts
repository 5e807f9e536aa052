/** Why the KDC refused a request, in plain words. `Other` is shown in the KDC's own. */
export const REASONS = {
  WrongKey: "wrong password or key",
  Unanswered: "gave up when asked for its password or key",
  NoCommonType: "no encryption type in common with the KDC",
  UnknownPrincipal: "unknown principal",
  Disabled: "disabled",
  Expired: "expired",
  LockedOut: "locked out after wrong passwords",
  MustChangePassword: "must change password",
  ClockSkew: "clock skew: its clock is too far from the KDC's",
  TicketExpired: "its ticket has expired",
  UnknownService: "unknown service",
  ServiceDisabled: "disabled or expired service",
  NotAService: "not a service:",
  Other: "refused:",
} as const;
export type Reason = keyof typeof REASONS;

/** The reasons that are about the service that was asked for. Its name follows their words. */
export const ABOUT_SERVICE: ReadonlySet<Reason> = new Set([
  "UnknownService",
  "ServiceDisabled",
  "NotAService",
]);

// MIT says CLIENT LOCKED OUT for a principal that is disabled, and LOCKED_OUT for a lockout.
const BY_STATUS = new Map<string, Reason>([
  ["CLIENT_NOT_FOUND", "UnknownPrincipal"],
  ["CLIENT LOCKED OUT", "Disabled"],
  ["LOCKED_OUT", "LockedOut"],
  ["CLIENT EXPIRED", "Expired"],
  ["CLIENT KEY EXPIRED", "MustChangePassword"],
  ["REQUIRED PWCHANGE", "MustChangePassword"],
  ["BAD_ENCRYPTION_TYPE", "NoCommonType"],
  ["CANT_FIND_CLIENT_KEY", "NoCommonType"],
  ["SERVER_NOT_FOUND", "UnknownService"],
  ["UNKNOWN_SERVER", "UnknownService"],
  ["SERVICE LOCKED OUT", "ServiceDisabled"],
  ["SERVER LOCKED OUT", "ServiceDisabled"],
  ["SERVICE EXPIRED", "ServiceDisabled"],
  ["SERVICE NOT ALLOWED", "NotAService"],
  ["SERVER NOT ALLOWED", "NotAService"],
]);

/** For the statuses that only name the step that failed: how MIT's message at the end of the line begins. */
const BY_MESSAGE: ReadonlyArray<readonly [status: string, message: string, Reason]> = [
  ["PREAUTH_FAILED", "Preauthentication failed", "WrongKey"],
  ["PREAUTH_FAILED", "Decrypt integrity check failed", "WrongKey"],
  ["PREAUTH_FAILED", "Clock skew too great", "ClockSkew"],
  ["PROCESS_TGS", "Clock skew too great", "ClockSkew"],
  ["PROCESS_TGS", "Ticket expired", "TicketExpired"],
  ["LOOKING_UP_SERVER", "Server not found", "UnknownService"],
];

export const reasonOf = (status: string, message: string): Reason =>
  BY_STATUS.get(status) ??
  BY_MESSAGE.find(([step, start]) => step === status && message.startsWith(start))?.[2] ??
  "Other";
