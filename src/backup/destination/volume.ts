import { createHash } from "node:crypto";
import { FileSystem } from "@effect/platform/FileSystem";
import { Duration, Effect, type Scope } from "effect";
import type { KrbServer } from "../../api/krb-server.ts";
import { KDC_LABEL } from "../../api/names.ts";
import { oneLine } from "../../backends/pod/channel.ts";
import { templatePath } from "../../kerberos/templates.ts";
import type { KubeError } from "../../kube/errors.ts";
import type { Exec } from "../../kube/exec.ts";
import { PersistentVolumeClaim } from "../../kube/kind.ts";
import { Kube } from "../../kube/kube.ts";
import { BackupError } from "../errors.ts";
import { namePrefixOf } from "../stored.ts";
import { type Destination, MAX_FILE_BYTES, SHORT_DEADLINE, TRANSFER_DEADLINE } from "./destination.ts";
import { MOUNT_PATH, type PodUse } from "./pod-template.ts";
import { runPod } from "./pod.ts";

const findClaim = Effect.fnUntraced(function* (namespace: string | undefined, name: string) {
  const claim = yield* (yield* Kube).get(PersistentVolumeClaim, { namespace, name });
  const refuse = (problem: string) => new BackupError(`The volume claim ${name} ${problem}`);
  if (!claim) return yield* refuse("does not exist. Create it.");
  if (claim.metadata.deletionTimestamp) return yield* refuse("is being deleted.");
  if (claim.metadata.labels?.[KDC_LABEL])
    return yield* refuse("is a KDC's own. Name one that outlives the server.");
  return claim;
});

const outputOf = Effect.fnUntraced(function* (exec: Exec, cannot: string) {
  const chunks: Array<Buffer> = [];
  for (let size = 0, chunk; (chunk = yield* exec.read); chunks.push(chunk)) {
    size += chunk.length;
    if (size > MAX_FILE_BYTES)
      return yield* new BackupError(`${cannot}: it has more than ${MAX_FILE_BYTES} bytes.`);
  }
  const code = yield* exec.exit;
  if (code === 0) return Buffer.concat(chunks);
  // The name differs with each attempt, and would make the same failure look like another.
  const cause = oneLine(exec.stderr()).replace(/\S+\.partial\S*/g, "the new file:") || `exit code ${code}`;
  return yield* new BackupError(`${cannot}: ${cause}.`);
});

/** The top folder of a volume, reached through a pod that lasts as long as the scope. */
export const openVolume = (
  server: KrbServer,
  claimName: string,
  use: PodUse,
): Effect.Effect<Destination, BackupError | KubeError, Kube | FileSystem | Scope.Scope> =>
  Effect.gen(function* () {
    const kube = yield* Kube;
    const script = yield* Effect.orDie((yield* FileSystem).readFileString(templatePath("backup-volume.sh")));
    const target = yield* runPod(server, use, yield* findClaim(server.metadata.namespace, claimName));

    const call = (
      action: string,
      deadline: Duration.DurationInput,
      words: Array<string>,
      input?: Uint8Array,
    ) => {
      const cannot = `Cannot ${action} the volume claim ${claimName}`;
      return kube
        .exec({ ...target, command: ["bash", "-c", script, "backup-volume", MOUNT_PATH, ...words] })
        .pipe(
          // A script that fails stops reading, and its own message then says more than the failed write.
          Effect.tap((exec) => input && Effect.forkScoped(Effect.ignore(exec.write(input)))),
          Effect.flatMap((exec) => outputOf(exec, cannot)),
          Effect.scoped,
          Effect.timeoutFail({
            duration: deadline,
            onTimeout: () => new BackupError(`${cannot}: no answer within ${Duration.format(deadline)}.`),
          }),
        );
    };

    return {
      list: Effect.map(call("list", SHORT_DEADLINE, ["list"]), (names) =>
        names.toString().split("\0").slice(0, -1),
      ),
      read: (name) => call("read from", TRANSFER_DEADLINE, ["read", name]),
      write: (name, file) => {
        const sha256 = createHash("sha256").update(file).digest("hex");
        const words = ["write", name, String(file.length), sha256, namePrefixOf(server.metadata)];
        return Effect.asVoid(call("write to", TRANSFER_DEADLINE, words, file));
      },
      remove: (name) => Effect.asVoid(call("delete from", SHORT_DEADLINE, ["remove", name])),
    };
  });
