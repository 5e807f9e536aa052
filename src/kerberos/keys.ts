import { timingSafeEqual } from "node:crypto";
import { Redacted } from "effect";
import { stringToKey } from "./derivation.ts";
import type { KerberosKey, Principal } from "./principal.ts";

export interface PasswordKeyOptions {
  readonly realm: string;
  readonly name: string;
  readonly password: Redacted.Redacted<string>;
  readonly type: number;
  readonly version: number;
}

/** Uses the default salt. Slow by design: milliseconds for the SHA-1 types, tens of them for SHA-2. */
export const keyFromPassword = (options: PasswordKeyOptions): KerberosKey => {
  const { realm, name, password, type, version } = options;
  const salt = Buffer.from(realm + name.replaceAll("/", ""));
  const value = stringToKey(type, Buffer.from(Redacted.value(password)), salt);
  return { version, type, value: Redacted.make(value) };
};

/** Stands for a key that its KDC does not reveal. */
export const unknownKey = (version: number, type: number): KerberosKey => ({
  version,
  type,
  value: Redacted.make(Buffer.alloc(0)),
});

export const isKnown = ({ value }: KerberosKey): boolean => Redacted.value(value).length > 0;

/** Whether version, type and value are all the same. */
export const sameKey = (a: KerberosKey, b: KerberosKey): boolean => {
  if (a.version !== b.version || a.type !== b.type) return false;
  const [left, right] = [Redacted.value(a.value), Redacted.value(b.value)];
  return left.length === right.length && timingSafeEqual(left, right);
};

export const sameKeys = (a: Principal, b: Principal): boolean =>
  a.keys.length === b.keys.length && a.keys.every((key, at) => sameKey(key, b.keys[at]!));
