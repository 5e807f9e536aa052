/** What a KDC applies to one principal's logins and tickets. Times are in milliseconds, in whole seconds. */
export interface PrincipalSettings {
  readonly expiresAt?: number;
  /** Without these two, only the realm's limits apply. */
  readonly maxLifetime?: number;
  readonly maxRenewableLifetime?: number;
  readonly notForwardable?: true;
  readonly okAsDelegate?: true;
}

export const hasExpired = (settings: PrincipalSettings | undefined, now: number): boolean =>
  (settings?.expiresAt ?? Infinity) <= now;
