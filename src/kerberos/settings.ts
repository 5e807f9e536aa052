/** What a KDC applies to one principal's logins and tickets. Times are in milliseconds, in whole seconds. */
export interface PrincipalSettings {
  readonly expiresAt?: number;
  /** Without these two, only the realm's limits apply. */
  readonly maxLifetime?: number;
  readonly maxRenewableLifetime?: number;
  readonly notForwardable?: true;
  readonly okAsDelegate?: true;
}

const FIELDS = [
  "expiresAt",
  "maxLifetime",
  "maxRenewableLifetime",
  "notForwardable",
  "okAsDelegate",
] as const;

/** MIT keeps a time in 32 bits, where 0 is never. So a time outside these is moved to the nearer one. */
const [EARLIEST, LATEST] = [Date.UTC(2000, 0), Date.UTC(2100, 0)];

export const storableTime = (time: number): number =>
  Math.floor(Math.min(Math.max(time, EARLIEST), LATEST) / 1000) * 1000;

/** MIT keeps a lifetime in 31 bits, and adds it to the present time. */
export const storableLifetime = (lifetime: number): number => Math.min(lifetime, 10 * 365 * 86_400_000);

export const hasExpired = (settings: PrincipalSettings | undefined, now: number): boolean =>
  (settings?.expiresAt ?? Infinity) <= now;

export const differingSettings = (
  a: PrincipalSettings = {},
  b: PrincipalSettings = {},
): ReadonlyArray<keyof PrincipalSettings> => FIELDS.filter((field) => a[field] !== b[field]);

export const sameSettings = (a?: PrincipalSettings, b?: PrincipalSettings): boolean =>
  differingSettings(a, b).length === 0;

/** The lowest of the limits that are set. */
export const lowest = (limits: ReadonlyArray<number | undefined>): number | undefined =>
  limits.reduce((a, b) => (a === undefined || (b !== undefined && b < a) ? b : a), undefined);
