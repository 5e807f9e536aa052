import type { Effect } from "effect";
import { BackendError } from "../../../realm/backend.ts";

/** The session with a KDC's pod has failed. The reason is the one that a KrbServer's status shows. */
export class KadminError extends BackendError {
  readonly reason?: string = "KadminError";
}

/** A call to a KDC's pod. */
export type Call<A> = Effect.Effect<A, KadminError>;

export const kadminError = (message: string): KadminError => new KadminError({ message });
