import { createHash } from "node:crypto";
import { Predicate } from "effect";

/** A JSON merge patch from an object as it is to the object as it should be. */
export type Repair = Readonly<Record<string, unknown>>;

const UNDELAYED_REPAIRS = 3;
const FIRST_DELAY_MS = 5000;
const MAX_DELAY_MS = 300_000;
const FORGET_AFTER_MS = 2 * MAX_DELAY_MS;
const NAMED_FIELDS = 3;

const signatureOf = (repair: Repair): string =>
  createHash("sha256").update(JSON.stringify(repair)).digest("base64");

/** Delays a repair that something keeps undoing, so that two controllers do not overwrite each other in a loop. */
export class Repairs {
  /** By the object's UID, the least recent first. */
  readonly #last = new Map<string, { signature: string; count: number; at: number }>();

  #timesMade(uid: string, repair: Repair): number {
    const last = this.#last.get(uid);
    return last?.signature === signatureOf(repair) ? last.count : 0;
  }

  /** The time before which this repair should not be made again, if that is still to come. */
  delayedUntil(uid: string, repair: Repair, now: number): number | undefined {
    const excess = this.#timesMade(uid, repair) - UNDELAYED_REPAIRS;
    if (excess < 0) return undefined;
    const until = this.#last.get(uid)!.at + Math.min(FIRST_DELAY_MS * 2 ** excess, MAX_DELAY_MS);
    return until > now ? until : undefined;
  }

  made(uid: string, repair: Repair, now: number): void {
    for (const [other, { at }] of this.#last) {
      if (at + FORGET_AFTER_MS > now) break;
      this.#last.delete(other);
    }
    const count = this.#timesMade(uid, repair) + 1;
    this.#last.delete(uid);
    this.#last.set(uid, { signature: signatureOf(repair), count, at: now });
  }
}

const pathsOf = (patch: Repair): ReadonlyArray<string> =>
  Object.entries(patch).flatMap(([field, value]) =>
    Predicate.isRecord(value) ? pathsOf(value).map((path) => `${field}.${path}`) : [field],
  );

/** Names the contested fields, but never their values. `what` is the object's kind and name. */
export const conflictMessage = (what: string, repair: Repair): string =>
  `Something else keeps changing ${pathsOf(repair).slice(0, NAMED_FIELDS).join(", ")} of ${what}, so the operator repairs it less and less often. Find the writer in the object's managedFields or among the admission policies, and stop it from changing these fields.`;
