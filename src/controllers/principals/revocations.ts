import type { Principal } from "../../kerberos/principal.ts";
import { keyOf } from "../../kube/object.ts";
import type { Change } from "../../lifecycle/change.ts";
import { withLaterRevocation } from "../../lifecycle/restored.ts";
import { isDisabled, stateOf } from "../../lifecycle/state.ts";
import type { Realm } from "../../realm/realm.ts";

const MAX_REMEMBERED = 100_000;

type Where = Pick<Realm, "server" | "keys">;

// A backup that is restored into a second server has the same realm id, and other grants.
const idOf = ({ server, keys }: Where, name: string): string =>
  `${keyOf(server.metadata)}/${keys.id}/${name}`;

/**
 * The principals that this process has seen disabled, in all servers. It outlives a KDC's volume, so an older
 * copy of that does not enable them again. Past its limit the oldest are forgotten.
 */
export class Revocations {
  readonly #disabled = new Map<string, Principal>();

  /** Remembers the principal if it is disabled. One that is enabled proves nothing, since it may be from before. */
  note(realm: Where, principal: Principal): void {
    const state = stateOf(principal);
    if (!state || !isDisabled(state)) return;
    this.#disabled.set(idOf(realm, principal.name), { ...principal, stored: undefined });
    if (this.#disabled.size > MAX_REMEMBERED) this.#disabled.delete(this.#disabled.keys().next().value!);
  }

  /** For the operator's own writes. A purged principal is remembered without its keys. */
  noteChange(realm: Where, change: Change): void {
    const principal = change._tag === "Remove" ? { ...change.before, keys: [] } : change.after;
    this.#disabled.delete(idOf(realm, principal.name));
    this.note(realm, principal);
  }

  /** The changes that disable those among `principals` which have come back from before they were disabled. */
  lostIn(realm: Where, principals: Iterable<Principal>, now: number): ReadonlyArray<Change> {
    return [...principals].flatMap((before) => {
      const later = this.#disabled.get(idOf(realm, before.name));
      const after = later && withLaterRevocation(before, later, now);
      return after ? [{ _tag: "Update", before, after } as const] : [];
    });
  }
}
