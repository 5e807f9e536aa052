import { createHash } from "node:crypto";
import type { NamespaceInput } from "./input.ts";
import { activate, asksForKey, isRequested } from "./keys.ts";
import { matchesSpec } from "./passwords.ts";
import { type OwnedPrincipal, type StagedKey, withKeyState } from "./state.ts";

// A schedule much shorter than the ticket lifetime would otherwise grow the keytab without bound.
const MAX_RETIRING = 16;
const SPREAD = 0.1;

export type RotationBlocker = "Password" | "SingleType";

/** A key rotates only if nobody uses its password: a keytab can have two keys, but a Secret only one password. */
export const rotationBlocker = (
  owned: OwnedPrincipal,
  input: NamespaceInput,
): RotationBlocker | undefined => {
  const { source } = owned.state.keyState;
  const isPublished = input.claims.some((claim) => claim.keySpec.publishesPassword);
  if (source !== "random" && (source !== "generated" || isPublished)) return "Password";
  return input.keyStrategy.canStage(owned, input) ? undefined : "SingleType";
};

/** Up to a tenth early, by an amount fixed for each object, so that objects made together do not rotate together. */
export const rotationDueAt = (owned: OwnedPrincipal, input: NamespaceInput): number | undefined => {
  const periods = input.claims.flatMap((claim) => (claim.state === "active" ? (claim.every ?? []) : []));
  const { namespace, holder, keyState } = owned.state;
  if (periods.length === 0 || keyState.staged || rotationBlocker(owned, input)) return undefined;
  const share = createHash("sha256").update(`${namespace}/${holder}`).digest().readUInt32BE() / 2 ** 32;
  const due = keyState.keyedAt + Math.round(Math.min(...periods) * (1 - SPREAD * share));
  return Math.max(due, keyState.retiring?.[MAX_RETIRING - 1]?.[1] ?? 0);
};

/** What the switch to a staged key waits for: a paused object, a Secret that lacks the key, or pods to see it. */
export type SwitchWait =
  | { readonly _tag: "Suspended"; readonly object: string }
  | { readonly _tag: "Unpublished"; readonly secret: string }
  | { readonly _tag: "Propagating"; readonly until: number };

export const switchWait = (
  owned: OwnedPrincipal,
  staged: StagedKey,
  { claims, copies, realm }: NamespaceInput,
): SwitchWait => {
  const paused = claims.find((claim) => claim.state === "paused");
  if (paused) return { _tag: "Suspended", object: paused.object };

  const since = new Map(
    copies.map((copy) => [
      copy.secret,
      copy.keyState.staged?.nonce === staged.nonce ? copy.stagedSince : undefined,
    ]),
  );
  const served = claims.filter((claim) => asksForKey(claim) && matchesSpec(realm.keys, owned, claim.keySpec));
  let latest = 0;
  for (const secret of [...since.keys(), ...served.map((claim) => claim.secret)]) {
    const time = since.get(secret);
    if (time === undefined) return { _tag: "Unpublished", secret };
    latest = Math.max(latest, time);
  }
  return { _tag: "Propagating", until: latest + Math.max(...claims.map((claim) => claim.propagationDelay)) };
};

/** Takes one step of a rotation: stages the next key when that is due, or switches to it once every pod has it. */
export const rotate = (owned: OwnedPrincipal, input: NamespaceInput): OwnedPrincipal => {
  const { keyStrategy, now } = input;
  const { keyState } = owned.state;
  const { staged } = keyState;
  if (rotationBlocker(owned, input)) return staged ? withKeyState(owned, { staged: undefined }) : owned;
  if (staged === undefined) {
    const isDue = (rotationDueAt(owned, input) ?? Infinity) <= now || isRequested(keyState, input, "rotate");
    return isDue ? keyStrategy.stage(owned, input) : owned;
  }
  const restaged = keyStrategy.stage(owned, input);
  if (restaged !== owned) return restaged;

  const wait = switchWait(owned, staged, input);
  if (wait._tag !== "Propagating" || wait.until > now) return owned;
  const switched = activate(owned, keyStrategy.stagedKey(staged, input), owned.principal.keys, now);
  return withKeyState(switched, { rotatedAt: now });
};
