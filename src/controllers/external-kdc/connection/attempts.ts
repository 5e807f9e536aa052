import type { KdcError } from "../../../backends/external/admin-client.ts";
import type { Stall, Wait } from "../../../runtime/errors.ts";
import type { Credentials } from "./credentials.ts";
import { connectionProblem, refusalProblem, type Refused, retryDelay, withRefusal } from "./retries.ts";

/** What a connection is opened with. */
export interface Target extends Pick<Credentials, "version" | "secret"> {
  /** Changes with anything that calls for a new connection. */
  readonly id: string;
}

/** A connection that fails sooner than this has hardly worked. */
const SHORT_LIFE_MS = 10_000;

/** Remembers how connections failed, and says when the next may be opened. */
export class Attempts {
  #failure: { id: string; error: KdcError; count: number; retryAt: number } | undefined;
  #words: string | undefined;
  #shortLives = 0;
  #wanted: Target | undefined;

  /** `refused` comes from the status, and goes back into it. */
  constructor(public refused: Refused | undefined) {}

  /** Why no connection to this target may be opened now. */
  obstacle(target: Target, now: number): Wait | Stall | undefined {
    this.#wanted = target;
    const failure = this.#failure;
    const isEarly = failure?.id === target.id && now < failure.retryAt;
    return (
      refusalProblem(this.refused, target, this.#words, now) ??
      (isEarly ? connectionProblem(failure.error, target.secret, failure.retryAt) : undefined)
    );
  }

  /** Afterwards there is an `obstacle`. */
  failed({ id, version }: Target, error: KdcError, now: number): void {
    if (error.wrongCredentials) {
      this.refused = withRefusal(this.refused, version, now);
      this.#words = error.message;
      return;
    }
    const count = (this.#failure?.id === id ? this.#failure.count : 0) + 1;
    this.#failure = { id, error, count, retryAt: now + retryDelay(error.reason, count) };
  }

  connected(): void {
    this.refused = undefined;
  }

  /** The next connection is opened at once, unless the last two hardly worked, which would be a busy loop. */
  lost(target: Target, error: KdcError, openedAt: number, now: number): void {
    this.#shortLives = now - openedAt < SHORT_LIFE_MS ? this.#shortLives + 1 : 0;
    if (this.#shortLives === 0 && this.#failure?.id === target.id) this.#failure = undefined;
    // What is known of the present credentials must not be replaced by news of former ones.
    const counts = error.wrongCredentials
      ? target.version === this.#wanted?.version
      : target.id === this.#wanted?.id && this.#shortLives > 1;
    if (counts) this.failed(target, error, now);
  }
}
