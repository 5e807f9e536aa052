import { FileSystem } from "@effect/platform/FileSystem";
import { Effect, Either } from "effect";
import { templatePath } from "../../kerberos/templates.ts";
import type { KubeError } from "../../kube/errors.ts";
import { Kube } from "../../kube/kube.ts";
import { CommandError } from "../errors.ts";
import { progress } from "../output.ts";
import { type KdcEntry, parseEntries } from "./entries.ts";
import type { KdcPod } from "./kdcs.ts";

export interface Database {
  /** The pod that was read. */
  readonly kdc: string;
  readonly entries: ReadonlyArray<KdcEntry>;
}

type Read = Effect.Effect<Database, KubeError | CommandError, Kube | FileSystem>;

// A dump is one read transaction of LMDB, so it is consistent and holds up no writer. Unlike tabdump, it also has
// the policies and the times of unlocking.
const SCRIPT = 'set -o pipefail; kdb5_util dump | LC_ALL=C awk "$1"';

const readKdc = (kdc: KdcPod, realm: string): Read =>
  Effect.gen(function* () {
    const failure = (cause: string) => new CommandError(`Cannot read the database of ${kdc.pod}: ${cause}`);
    if (!kdc.status?.state?.running) return yield* failure("its container is not running");
    const program = yield* Effect.orDie((yield* FileSystem).readFileString(templatePath("list.awk")));
    const exec = yield* (yield* Kube).exec({ ...kdc, command: ["bash", "-c", SCRIPT, "list", program] });
    const read = Effect.timeoutFail(exec.read, {
      duration: "30 seconds",
      onTimeout: () => failure("no answer within 30 s"),
    });
    const chunks: Array<Buffer> = [];
    for (let chunk = yield* read; chunk; chunk = yield* read) chunks.push(chunk);
    const code = yield* exec.exit;
    if (code !== 0) return yield* failure(exec.stderr().trim().split("\n")[0] || `exit code ${code}`);
    const entries = parseEntries(Buffer.concat(chunks).toString("latin1"), realm);
    return { kdc: kdc.pod, entries: yield* Either.mapLeft(entries, failure) };
  }).pipe(Effect.scoped);

/** Reads the first of these KDCs that can be read, and says why it passed over the others. */
export const readDatabase = ([first, ...others]: ReadonlyArray<KdcPod>, realm: string): Read =>
  Effect.catchIf(
    readKdc(first!, realm),
    (error) => others.length > 0 && !(error._tag === "KubeError" && error.status === 403),
    ({ message }) =>
      Effect.zipRight(progress(`${message}. Trying ${others[0]!.pod}.`), readDatabase(others, realm)),
  );
