import type { Change } from "../kadmin/database.ts";
import type { Principal } from "../kerberos/principal.ts";
import { disabledAsLater } from "./life/restored.ts";
import { isDisabled, stateOf } from "./life/state.ts";

const MAX_REMEMBERED = 100_000;

/**
 * The principals that this process has seen disabled, in all realms. It outlives a KDC's volume, so an older
 * copy of that does not enable them again. Past its limit the oldest are forgotten.
 */
export class Revocations {
  readonly #disabled = new Map<string, Principal>();

  /** Takes note of a principal as the KDC has it now. */
  note(realmId: string, principal: Principal): void {
    const key = `${realmId}/${principal.name}`;
    const state = stateOf(principal);
    this.#disabled.delete(key);
    if (!state || !isDisabled(state)) return;
    this.#disabled.set(key, { ...principal, stored: undefined });
    if (this.#disabled.size > MAX_REMEMBERED) this.#disabled.delete(this.#disabled.keys().next().value!);
  }

  /** A purged principal is remembered without its keys. */
  noteChange(realmId: string, change: Change): void {
    this.note(realmId, change._tag === "Remove" ? { ...change.before, keys: [] } : change.after);
  }

  /** The changes that disable those among `principals` which have come back from before they were disabled. */
  lostIn(realmId: string, principals: Iterable<Principal>, now: number): ReadonlyArray<Change> {
    return [...principals].flatMap((before) => {
      const later = this.#disabled.get(`${realmId}/${before.name}`);
      const after = later && disabledAsLater(before, later, now);
      return after ? [{ _tag: "Update", before, after } as const] : [];
    });
  }
}
