import { createHash } from "node:crypto";
import type { KerberosKey } from "../kerberos/principal.ts";
import type { RealmKeys } from "../kerberos/realm-keys.ts";
import type { Owned } from "./input.ts";
import { isAsking, isRequested, KEY_REPLACED } from "./keys.ts";
import { fits } from "./passwords.ts";
import { type OwnedPrincipal, type StagedKey, versionOf, withKeyState } from "./state.ts";

// A schedule much shorter than the ticket lifetime would otherwise grow the keytab without bound.
const MAX_RETIRING = 16;
const SPREAD = 0.1;

export const stagedKey = (keys: RealmKeys, name: string, staged: StagedKey): KerberosKey =>
  keys.key(`staged/${staged.nonce}`, name, staged.type, staged.version);

// Clients take the highest version of the type that the KDC names. So a next key that is published
// early must be of a type that the active version lacks.
const nextType = ({ principal }: OwnedPrincipal, at: Owned): number | undefined =>
  at.policy.types.find((type) => type !== principal.keys[0]?.type);

export type Obstacle = "Password" | "SingleType";

/** Nobody may depend on the password, since a keytab can hold two keys but a Secret only one password. */
export const obstacleTo = (managed: OwnedPrincipal, at: Owned): Obstacle | undefined => {
  const { source } = managed.state.life;
  const isOurs =
    source === "random" || (source === "generated" && !at.claims.some((claim) => claim.wish.published));
  if (!isOurs) return "Password";
  return nextType(managed, at) === undefined ? "SingleType" : undefined;
};

/** Up to a tenth early, by an amount fixed for each object, so that objects made together part ways. */
export const dueTime = (managed: OwnedPrincipal, at: Owned): number | undefined => {
  const periods = at.claims.flatMap((claim) => (claim.mode === "active" ? (claim.every ?? []) : []));
  const { namespace, holder, life } = managed.state;
  if (periods.length === 0 || life.staged || obstacleTo(managed, at)) return undefined;
  const share = createHash("sha256").update(`${namespace}/${holder}`).digest().readUInt32BE() / 2 ** 32;
  const due = life.keyedAt + Math.round(Math.min(...periods) * (1 - SPREAD * share));
  return Math.max(due, life.retiring?.[MAX_RETIRING - 1]?.[1] ?? 0);
};

export type Progress =
  | { readonly _tag: "Suspended"; readonly object: string }
  | { readonly _tag: "Unpublished"; readonly secret: string }
  | { readonly _tag: "Propagating"; readonly until: number };

/** What stands between a staged key and the switch. */
export const progressOf = (managed: OwnedPrincipal, staged: StagedKey, at: Owned): Progress => {
  const frozen = at.claims.find((claim) => claim.mode === "frozen");
  if (frozen) return { _tag: "Suspended", object: frozen.object };

  const since = new Map(
    at.holdings.map((held) => [
      held.secret,
      held.life.staged?.nonce === staged.nonce ? held.stagedSince : undefined,
    ]),
  );
  const served = at.claims.filter((claim) => isAsking(claim) && fits(at.policy.keys, managed, claim.wish));
  let latest = 0;
  for (const secret of [...since.keys(), ...served.map((claim) => claim.secret)]) {
    const time = since.get(secret);
    if (time === undefined) return { _tag: "Unpublished", secret };
    latest = Math.max(latest, time);
  }
  return {
    _tag: "Propagating",
    until: latest + Math.max(...at.claims.map((claim) => claim.propagationDelay)),
  };
};

const stage = (managed: OwnedPrincipal, at: Owned): OwnedPrincipal => {
  const { principal } = managed;
  const version = versionOf(principal);
  const type = nextType(managed, at)!;
  const keys = principal.keys.filter((key) => key.version !== version || key.type !== type);
  return withKeyState(managed, { staged: { version: version + 1, type, nonce: at.nonce() } }, keys);
};

const switchOver = (managed: OwnedPrincipal, staged: StagedKey, at: Owned): OwnedPrincipal =>
  withKeyState(
    managed,
    { ...KEY_REPLACED, source: "random", staged: undefined, keyedAt: at.now, rotatedAt: at.now },
    [stagedKey(at.policy.keys, at.name, staged), ...managed.principal.keys],
  );

/** Takes one step: stages the next key when it is due, or switches to it when all have it. */
export const rotate = (managed: OwnedPrincipal, at: Owned): OwnedPrincipal => {
  const {
    principal,
    state: { life },
  } = managed;
  const { staged } = life;
  if (obstacleTo(managed, at)) return staged ? withKeyState(managed, { staged: undefined }) : managed;
  if (staged === undefined) {
    const due = dueTime(managed, at) ?? Infinity;
    return due <= at.now || isRequested(life, at, "rotate") ? stage(managed, at) : managed;
  }
  // Keys that were changed by hand can overtake the staged one, and krb5.conf can come to forbid its type.
  const version = versionOf(principal);
  if (
    staged.version <= version ||
    !at.policy.permitted.has(staged.type) ||
    principal.keys.some((key) => key.version === version && key.type === staged.type)
  ) {
    return stage(managed, at);
  }
  const progress = progressOf(managed, staged, at);
  return progress._tag === "Propagating" && progress.until <= at.now
    ? switchOver(managed, staged, at)
    : managed;
};
