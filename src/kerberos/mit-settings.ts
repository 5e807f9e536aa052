import type { Entry } from "./entry.ts";
import { differingSettings, type PrincipalSettings } from "./settings.ts";

// A principal's settings as MIT's database has them, and as kadmin sets them. Renewal is never forbidden with
// -allow_renewable, since Java then cannot log in. A renewable life of zero has the same effect.

type Fields = Pick<Entry, "flags" | "expires" | "maxLife" | "maxRenewableLife">;

const NOT_FORWARDABLE = 0x2;
const OK_AS_DELEGATE = 0x100000;

/** In seconds. Zero would forbid renewal. With this, only kdc.conf limits tickets. */
export const UNLIMITED = 36500 * 12 * 3600;

export const withFlag = (flags: number, flag: number, on: boolean): number =>
  on ? flags | flag : flags & ~flag;

/** Some of MIT's tools print a time after 2038 as a negative number. */
export const timeOf = (seconds: number): number | undefined => (seconds >>> 0) * 1000 || undefined;

const limitOf = (seconds: number): number | undefined => (seconds < UNLIMITED ? seconds * 1000 : undefined);
const secondsOf = (limit: number | undefined): number => (limit === undefined ? UNLIMITED : limit / 1000);

export const settingsIn = ({ flags, expires, maxLife, maxRenewableLife }: Fields): PrincipalSettings => ({
  expiresAt: timeOf(expires),
  maxLifetime: limitOf(maxLife) || undefined,
  maxRenewableLifetime: limitOf(maxRenewableLife),
  notForwardable: flags & NOT_FORWARDABLE ? true : undefined,
  okAsDelegate: flags & OK_AS_DELEGATE ? true : undefined,
});

/** A limit that already reads as the wanted one keeps its number. */
export const withSettings = (entry: Entry, settings: PrincipalSettings): Entry => {
  const differing = differingSettings(settingsIn(entry), settings);
  const flags = withFlag(entry.flags, NOT_FORWARDABLE, settings.notForwardable === true);
  return {
    ...entry,
    flags: withFlag(flags, OK_AS_DELEGATE, settings.okAsDelegate === true),
    expires: (settings.expiresAt ?? 0) / 1000,
    maxLife: differing.includes("maxLifetime") ? secondsOf(settings.maxLifetime) : entry.maxLife,
    maxRenewableLife: differing.includes("maxRenewableLifetime")
      ? secondsOf(settings.maxRenewableLifetime)
      : entry.maxRenewableLife,
  };
};

/** A time as kadmin takes it. */
export const kadminDate = (time: number | undefined): string =>
  time === undefined ? "never" : new Date(time).toISOString().replace("T", " ").replace(".000Z", " UTC");

/** The option of addprinc and modprinc that gives a principal one of these settings. */
export const optionFor = (settings: PrincipalSettings, field: keyof PrincipalSettings): Array<string> =>
  ({
    expiresAt: ["-expire", kadminDate(settings.expiresAt)],
    maxLifetime: ["-maxlife", `${secondsOf(settings.maxLifetime)}s`],
    maxRenewableLifetime: ["-maxrenewlife", `${secondsOf(settings.maxRenewableLifetime)}s`],
    notForwardable: [settings.notForwardable ? "-allow_forwardable" : "+allow_forwardable"],
    okAsDelegate: [settings.okAsDelegate ? "+ok_as_delegate" : "-ok_as_delegate"],
  })[field];
