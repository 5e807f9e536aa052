import type { Manifest } from "./api.ts";
import type { Namespace } from "./namespace.ts";

/** An entry as the KDC's own tools show it. */
export interface SiteEntry {
  readonly version: number;
  readonly enabled: boolean;
  /** The wrong passwords and keys that count towards its lockout. */
  readonly failedLogins: number;
}

/**
 * A real KDC in a pod that no operator runs, with a password policy and a lockout after five wrong passwords.
 * The functions act as its administrators would, with the KDC's own tools. Names are without the realm.
 */
export interface Site {
  readonly kind: "mit" | "activeDirectory";
  readonly realm: string;
  readonly namespace: Namespace;
  /** The spec of an ExternalKdc for it, as an account with no more than the documented rights. */
  readonly spec: Record<string, any>;
  /** The Secrets that `spec` names, without a namespace. The first has the account's password under `password`. */
  readonly secrets: readonly Manifest[];
  /** The name of that account, for `entry` and `setPassword`. */
  readonly account: string;
  readonly add: (name: string, password: string) => Promise<unknown>;
  readonly setPassword: (name: string, password: string) => Promise<unknown>;
  readonly disable: (name: string) => Promise<unknown>;
  readonly remove: (name: string) => Promise<unknown>;
  readonly entry: (name: string) => Promise<SiteEntry | undefined>;
  /** Stops and starts its servers. Its data stays. */
  readonly stop: () => Promise<unknown>;
  readonly start: () => Promise<unknown>;
}
