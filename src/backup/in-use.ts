import { type Duration, Effect } from "effect";
import { Kadmin } from "../backends/managed/kadmin/kadmin.ts";
import { SYSTEM_ATTRIBUTE } from "../backends/managed/system-principals.ts";
import { type Dump, recordsOf } from "../kerberos/dump.ts";
import { parseEntry } from "../kerberos/entry.ts";
import { stringsOf } from "../kerberos/tagged-data.ts";
import type { KubeError } from "../kube/errors.ts";
import type { Kube } from "../kube/kube.ts";
import { keyOf } from "../kube/object.ts";
import { BackupError } from "./errors.ts";
import type { FoundServer } from "./lookup.ts";
import { awaitPrimary, poll } from "./waits.ts";

const SHOWN = 3;

/** The names that neither MIT nor the server made for itself. It needs no key, so any realm's dump will do. */
export const usersOf = (realm: string, dump: Dump): Array<string> =>
  recordsOf(dump)
    .flatMap((line) => parseEntry(line) ?? [])
    .filter(({ data }) => stringsOf(data)[SYSTEM_ATTRIBUTE] === undefined)
    .map(({ name }) => name)
    .filter((name) => name !== `K/M@${realm}` && name !== `kadmin/history@${realm}`);

/** Fails unless the primary is known to have no principals but the server's own. */
export const refuseIfInUse = (
  { metadata, spec }: FoundServer,
  timeout: Duration.Duration,
): Effect.Effect<void, BackupError | KubeError, Kube | Kadmin> =>
  Effect.gen(function* () {
    const refusal = (why: string) =>
      new BackupError({ message: `${keyOf(metadata)} ${why} Add --replace to replace its database.` });
    const observer = yield* (yield* Kadmin).openReadOnly(yield* awaitPrimary(metadata, timeout));

    // An empty primary says nothing yet: it may be about to get principals from replicas and Secrets.
    const seeded = Effect.map(observer.volume, (volume) => (volume._tag === "Seeded" ? volume : undefined));
    yield* poll(seeded, timeout, () => refusal("has no database yet, so its principals are not known."));

    const users = usersOf(spec.realm, yield* observer.dump);
    if (users.length === 0) return;
    const names = users.slice(0, SHOWN).join(", ") + (users.length > SHOWN ? ", ..." : "");
    return yield* refusal(`has ${users.length} principal${users.length === 1 ? "" : "s"} (${names}).`);
  }).pipe(
    Effect.catchTag("BackendError", ({ message }) =>
      Effect.fail(
        new BackupError({
          message: `Cannot tell whether ${keyOf(metadata)} has principals. Add --replace to replace its database anyway. ${message}`,
        }),
      ),
    ),
    Effect.scoped,
  );
