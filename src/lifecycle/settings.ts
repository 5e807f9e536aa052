import type { Principal } from "../kerberos/principal.ts";
import { lowest, type PrincipalSettings, sameSettings } from "../kerberos/settings.ts";
import type { NamespaceInput } from "./input.ts";
import { stays } from "./revocation.ts";
import { type KeyState, type OwnedPrincipal, withKeyState } from "./state.ts";

/** Delegation is the one setting that permits something, so it takes all who share the principal. */
const strictest = (all: ReadonlyArray<PrincipalSettings>): PrincipalSettings => ({
  expiresAt: lowest(all.map((one) => one.expiresAt)),
  maxLifetime: lowest(all.map((one) => one.maxLifetime)),
  maxRenewableLifetime: lowest(all.map((one) => one.maxRenewableLifetime)),
  notForwardable: all.some((one) => one.notForwardable) || undefined,
  okAsDelegate: all.every((one) => one.okAsDelegate) || undefined,
});

const unlessEmpty = (settings: PrincipalSettings): PrincipalSettings | undefined =>
  sameSettings(settings, {}) ? undefined : settings;

type Value = number | true | undefined;

/** What the KDC gets when the entries and an administrator each have a value: the lower limit, or a flag that either sets. */
const combined = <V extends Value>(a: V, b: V): V => (a === undefined || (b !== undefined && b < a) ? b : a);

/** The administrator's value of one setting, given what the KDC has, what entries asked, and what that displaced. */
const administrators = <V extends Value>(present: V, asked: V, displaced: V): V => {
  const written = combined(asked, displaced);
  // Loosening the entries' own value is an edit that gets undone.
  const isUndone = written !== displaced && combined(present, written) === written;
  return asked !== undefined && (present === written || isUndone) ? displaced : present;
};

type Asked = Pick<KeyState, "settings" | "settingsAt">;

/**
 * The principal once its entries ask for `next` in place of `before`, and the state that says so. An entry can only
 * add to what an administrator has set, which comes back when the entry stops asking. The expiry is the entries' alone.
 */
export const withAskedSettings = (
  principal: Principal,
  before: Pick<KeyState, "settings" | "displaced"> | undefined,
  { settings: asked = {}, settingsAt }: Asked,
): { readonly principal: Principal; readonly keyState: Asked & Pick<KeyState, "displaced"> } => {
  const { settings: present = {} } = principal;
  const fields = (["maxLifetime", "maxRenewableLifetime", "notForwardable", "okAsDelegate"] as const).map(
    (field) => ({
      field,
      own: administrators(present[field], before?.settings?.[field], before?.displaced?.[field]),
    }),
  );
  const settings: PrincipalSettings = {
    expiresAt: asked.expiresAt,
    ...Object.fromEntries(fields.map(({ field, own }) => [field, combined(asked[field], own)])),
  };
  const displaced = fields
    .filter(({ field }) => asked[field] !== undefined)
    .map(({ field, own }) => [field, own] as const);
  return {
    principal: sameSettings(present, settings) ? principal : { ...principal, settings },
    keyState: {
      settings: unlessEmpty(asked),
      settingsAt,
      displaced: unlessEmpty(Object.fromEntries(displaced)),
    },
  };
};

const withAsked = ({ principal, state }: OwnedPrincipal, asked: Asked): OwnedPrincipal => {
  const next = withAskedSettings(principal, state.keyState, asked);
  return withKeyState({ principal: next.principal, state }, next.keyState);
};

const ask = (owned: OwnedPrincipal, settings: PrincipalSettings, now: number): OwnedPrincipal => {
  const { settings: before, settingsAt } = owned.state.keyState;
  const later = Math.max(now, (settingsAt ?? 0) + 1);
  return withAsked(owned, { settings, settingsAt: sameSettings(before, settings) ? settingsAt : later });
};

/** A Secret with later settings than the KDC's proves that the database went back in time. */
export const recoverSettings = (owned: OwnedPrincipal, { copies }: NamespaceInput): OwnedPrincipal => {
  const { claimedAt, settingsAt: known = 0 } = owned.state.keyState;
  const latest = copies
    .map(({ keyState }) => keyState)
    .filter((copy) => copy.claimedAt === claimedAt && (copy.settingsAt ?? 0) > known)
    .sort((a, b) => a.settingsAt! - b.settingsAt!)
    .at(-1);
  return latest ? withAsked(owned, latest) : owned;
};

/** An entry that is paused or invalid is taken to ask for what the principal had, so it loosens nothing. */
export const applySettings = (
  owned: OwnedPrincipal,
  { claims, mayDelegate, now }: NamespaceInput,
): OwnedPrincipal => {
  const { settings: before = {} } = owned.state.keyState;
  const asked = strictest(claims.filter(stays).map((claim) => claim.settings ?? before));
  const isAllowed = asked.okAsDelegate && (mayDelegate(owned.state.namespace) ?? before.okAsDelegate);
  return ask(owned, { ...asked, okAsDelegate: isAllowed || undefined }, now);
};

/** Like a withdrawn grant, this also applies to a principal whose objects are suspended or gone. */
export const withdrawDelegation = (owned: OwnedPrincipal, input: NamespaceInput): OwnedPrincipal => {
  const { namespace, keyState } = owned.state;
  return keyState.settings?.okAsDelegate && input.mayDelegate(namespace) === false
    ? ask(owned, { ...keyState.settings, okAsDelegate: undefined }, input.now)
    : owned;
};
