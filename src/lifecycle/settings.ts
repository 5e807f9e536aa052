import type { Principal } from "../kerberos/principal.ts";
import { lowest, type PrincipalSettings, sameSettings } from "../kerberos/settings.ts";
import type { NamespaceInput } from "./input.ts";
import { stays } from "./revocation.ts";
import { type OwnedPrincipal, withKeyState } from "./state.ts";

/** Delegation is the one setting that permits something, so it takes all who share the principal. */
const strictest = (all: ReadonlyArray<PrincipalSettings>): PrincipalSettings => ({
  expiresAt: lowest(all.map((one) => one.expiresAt)),
  maxLifetime: lowest(all.map((one) => one.maxLifetime)),
  maxRenewableLifetime: lowest(all.map((one) => one.maxRenewableLifetime)),
  notForwardable: all.some((one) => one.notForwardable) || undefined,
  okAsDelegate: all.every((one) => one.okAsDelegate) || undefined,
});

/**
 * The principal once its entries ask for `asked` in place of `before`. A value other than `before` is an
 * administrator's, and stays unless `asked` is stricter. Only the expiry is always the entries'.
 */
export const withAskedSettings = (
  principal: Principal,
  before: PrincipalSettings = {},
  asked: PrincipalSettings = {},
): Principal => {
  const { settings: present = {} } = principal;
  const byHand = <F extends keyof PrincipalSettings>(field: F) =>
    present[field] === before[field] ? undefined : present[field];
  const settings = {
    expiresAt: asked.expiresAt,
    maxLifetime: lowest([asked.maxLifetime, byHand("maxLifetime")]),
    maxRenewableLifetime: lowest([asked.maxRenewableLifetime, byHand("maxRenewableLifetime")]),
    notForwardable: asked.notForwardable ?? byHand("notForwardable"),
    okAsDelegate: asked.okAsDelegate ?? byHand("okAsDelegate"),
  };
  return sameSettings(present, settings) ? principal : { ...principal, settings };
};

const ask = ({ principal, state }: OwnedPrincipal, asked: PrincipalSettings): OwnedPrincipal =>
  withKeyState(
    { principal: withAskedSettings(principal, state.keyState.settings, asked), state },
    { settings: sameSettings(asked, {}) ? undefined : asked },
  );

/** An entry that is paused or invalid is taken to ask for what the principal had, so it loosens nothing. */
export const applySettings = (
  owned: OwnedPrincipal,
  { claims, mayDelegate }: NamespaceInput,
): OwnedPrincipal => {
  const { settings: before = {} } = owned.state.keyState;
  const asked = strictest(claims.filter(stays).map((claim) => claim.settings ?? before));
  const isAllowed = asked.okAsDelegate && (mayDelegate(owned.state.namespace) ?? before.okAsDelegate);
  return ask(owned, { ...asked, okAsDelegate: isAllowed || undefined });
};

/** Like a withdrawn grant, this also applies to a principal whose objects are suspended or gone. */
export const withdrawDelegation = (owned: OwnedPrincipal, input: NamespaceInput): OwnedPrincipal => {
  const { namespace, keyState } = owned.state;
  return keyState.settings?.okAsDelegate && input.mayDelegate(namespace) === false
    ? ask(owned, { ...keyState.settings, okAsDelegate: undefined })
    : owned;
};
