import type { NamespaceInput, Rollout } from "./input.ts";
import { activate, asksForKey, isRequested, ticketsEndAt } from "./keys.ts";
import { matchesSpec } from "./passwords.ts";
import { type Scheduled, scheduledAt, type ScheduleInput } from "./schedule.ts";
import {
  hasPermittedKey,
  type KeySource,
  type OwnedPrincipal,
  sameStaged,
  type StagedKey,
  withKeyState,
} from "./state.ts";

/** A key rotates only if nobody uses its password: a keytab can have two keys, but a Secret only one password. */
export const rotates = (source: KeySource, isPublished: boolean): boolean =>
  source === "random" || (source === "generated" && !isPublished);

export const canRotate = ({ state }: Scheduled, { claims }: Pick<ScheduleInput, "claims">): boolean =>
  rotates(
    state.keyState.source,
    claims.some((claim) => claim.keySpec.publishesPassword),
  );

export const rotationDueAt = (owned: Scheduled, input: ScheduleInput): number | undefined =>
  owned.state.keyState.staged || !canRotate(owned, input) ? undefined : scheduledAt(owned, input);

/** An object that asks for Alternate may copy its keytab only once in a rotation, so it wins among sharers. */
const keepsType = ({ claims, realm }: NamespaceInput): boolean => {
  const asked = claims.flatMap((claim) => claim.strategy ?? []);
  return !(asked.length > 0 ? asked : [realm.defaultStrategy]).includes("Alternate");
};

/** Whether the switch to this staged key is to be followed by another, back to the realm's first type. */
export const isTransit = (staged: StagedKey, input: NamespaceInput): boolean =>
  staged.type !== input.realm.types[0] && keepsType(input);

/** What the switch to a staged key waits for: a paused object, a Secret that lacks the key, or pods to get it. */
export type SwitchWait =
  | { readonly _tag: "Suspended"; readonly object: string }
  | { readonly _tag: "Unpublished"; readonly secret: string }
  | ({ readonly _tag: "RollingOut" } & Rollout)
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
      sameStaged(copy.keyState.staged, staged) ? copy.stagedSince : undefined,
    ]),
  );
  // No Secret is made for a key whose type clients may not use, so a wait for one would never end.
  const isPermitted = hasPermittedKey(owned.principal, realm.permitted);
  const served = claims.filter(
    (claim) => isPermitted && asksForKey(claim) && matchesSpec(realm.keys, owned, claim.keySpec),
  );
  let latest = 0;
  for (const secret of [...since.keys(), ...served.map((claim) => claim.secret)]) {
    const time = since.get(secret);
    if (time === undefined) return { _tag: "Unpublished", secret };
    latest = Math.max(latest, time);
  }
  const rollout = copies.find((copy) => copy.rollout)?.rollout;
  if (rollout) return { _tag: "RollingOut", ...rollout };
  return { _tag: "Propagating", until: latest + Math.max(...claims.map((claim) => claim.propagationDelay)) };
};

/** Makes the staged key the active one. A key that it replaces under the same version goes on in keytabs alone. */
const switchTo = (owned: OwnedPrincipal, staged: StagedKey, input: NamespaceInput): OwnedPrincipal => {
  const { keys } = owned.principal;
  const older = keys.filter(({ version }) => version !== staged.version);
  const replaced = keys
    .filter(({ version }) => version === staged.version)
    .map(({ version, type }) => [version, type, staged.nonce, ticketsEndAt(input)] as const);
  const switched = activate(owned, input.keyStrategy.stagedKey(staged, input), older, input.now);
  return withKeyState(switched, { transit: [...replaced, ...(owned.state.keyState.transit ?? [])] });
};

/** Takes one step of a rotation: stages the next key when that is due, or switches to it once every pod has it. */
export const rotate = (owned: OwnedPrincipal, input: NamespaceInput): OwnedPrincipal => {
  const { keyStrategy, now } = input;
  const { keyState } = owned.state;
  const { staged } = keyState;
  if (!canRotate(owned, input)) return staged ? withKeyState(owned, { staged: undefined }) : owned;
  if (staged === undefined) {
    const isDue = (rotationDueAt(owned, input) ?? Infinity) <= now || isRequested(keyState, input, "rotate");
    return isDue ? keyStrategy.stage(owned, input) : owned;
  }
  const endedIfUnstaged = (next: OwnedPrincipal): OwnedPrincipal =>
    next.state.keyState.staged ? next : withKeyState(next, { rotatedAt: now });
  const restaged = keyStrategy.stage(owned, input);
  if (restaged !== owned) return endedIfUnstaged(restaged);

  const wait = switchWait(owned, staged, input);
  if (wait._tag !== "Propagating" || wait.until > now) return owned;
  const switched = switchTo(owned, staged, input);
  return endedIfUnstaged(
    isTransit(staged, input) ? keyStrategy.stageReturn(switched, staged, input) : switched,
  );
};
