import { rotates } from "../../lifecycle/rotation.ts";
import type { KeyState } from "../../lifecycle/state.ts";

/** One principal's key, as one object that asks for it sees it. Times are in milliseconds. */
export interface KeyInUse {
  readonly name: string;
  readonly keyState: Pick<KeyState, "source" | "keyedAt" | "staged">;
  readonly publishesPassword: boolean;
  /** The object's `rotation.every`, or its server's default. */
  readonly every: number | undefined;
  /** When the object's next scheduled rotation begins, by its status. */
  readonly nextRotationAt: number | undefined;
}

export interface KeyAges {
  /** When the oldest key was made. Undefined without keys. */
  readonly oldest: number | undefined;
  /** The numbers of principals whose keys are past their age, by whether the operator can replace them. */
  readonly overdue: { readonly rotatable: number; readonly fixed: number };
}

const isRotatable = ({ keyState, publishesPassword }: KeyInUse): boolean =>
  rotates(keyState.source, publishesPassword);

/** A key that waits for its window is not overdue, and a rotation that has begun gets one more period to end. */
const isOverdue = (key: KeyInUse, now: number): boolean => {
  const { keyState, every = Infinity, nextRotationAt = 0 } = key;
  const age = now - keyState.keyedAt;
  if (keyState.staged) return age > 2 * every;
  return age > every && !(isRotatable(key) && nextRotationAt > now);
};

/** People are left out, since `kpasswd` changes their keys without the operator. */
export const keyAgesOf = (keys: ReadonlyArray<KeyInUse>, now: number): KeyAges => {
  const ofWorkloads = keys.filter(({ keyState }) => keyState.source !== "initial");
  const namesOf = (some: ReadonlyArray<KeyInUse>) => new Set(some.map(({ name }) => name));
  const fixed = namesOf(ofWorkloads.filter((key) => !isRotatable(key)));
  const overdue = [...namesOf(ofWorkloads.filter((key) => isOverdue(key, now)))];
  const rotatable = overdue.filter((name) => !fixed.has(name)).length;
  const oldest = ofWorkloads.reduce((time, { keyState }) => Math.min(time, keyState.keyedAt), Infinity);
  return {
    oldest: oldest === Infinity ? undefined : oldest,
    overdue: { rotatable, fixed: overdue.length - rotatable },
  };
};
