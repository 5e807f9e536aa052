import type { Effect } from "effect";
import type { KubeError } from "../../kube/errors.ts";
import type { BackupError } from "../errors.ts";

export type Transfer<A> = Effect.Effect<A, BackupError | KubeError>;

/** Where a server's backups are kept. Each call has a deadline. A name has no folder and no prefix. */
export interface Destination {
  /** Every file, also those of other servers and those that are no backups. */
  readonly list: Transfer<ReadonlyArray<string>>;
  readonly read: (name: string) => Transfer<Buffer>;
  /** The name appears only once the whole file is stored. */
  readonly write: (name: string, file: Uint8Array) => Transfer<void>;
  /** A file that is gone already is no error. */
  readonly remove: (name: string) => Transfer<void>;
}

export const SHORT_DEADLINE = "30 seconds";
export const TRANSFER_DEADLINE = "2 minutes";

/** A realm of 20,000 principals takes a small part of this. It keeps a destination from exhausting the memory. */
export const MAX_FILE_BYTES = 256 * 1024 * 1024;
