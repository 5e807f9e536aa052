import { Duplex } from "node:stream";
import { Cause, Effect, FiberSet, Mailbox, type Scope } from "effect";
import type { Target } from "../../backends/managed/kadmin/kadmin.ts";
import { Kube } from "../../kube/kube.ts";
import { BackupError } from "../errors.ts";
import type { Route } from "./http.ts";

const RELAY = 'exec 3<>"/dev/tcp/$1/$2" || exit; cat <&0 >&3 2>/dev/null & exec cat <&3';

/** Opens TCP connections from inside a pod, each through an exec. TLS still runs from this process to the far end. */
export const dialFrom = (
  target: Target,
): Effect.Effect<NonNullable<Route["dial"]>, never, Kube | Scope.Scope> =>
  Effect.gen(function* () {
    const kube = yield* Kube;
    const fork = yield* FiberSet.makeRuntime();

    const relay = Effect.fnUntraced(function* (
      address: ReadonlyArray<string>,
      socket: Duplex,
      outgoing: Mailbox.Mailbox<Buffer>,
    ) {
      const exec = yield* kube.exec({ ...target, command: ["bash", "-c", RELAY, "relay", ...address] });
      yield* Effect.forkScoped(Effect.ignore(Effect.forever(Effect.flatMap(outgoing.take, exec.write))));
      for (let bytes; (bytes = yield* exec.read);) socket.push(bytes);
      if ((yield* exec.exit) === 0) return void socket.push(null);
      const cause = exec.stderr().trim().split(": ").at(-1);
      return yield* new BackupError(`the pod ${target.pod} cannot reach it (${cause}).`);
    }, Effect.scoped);

    return (host, port) => {
      const outgoing = Effect.runSync(Mailbox.make<Buffer>());
      const socket = new Duplex({
        read: () => {},
        write: (bytes: Buffer, _, done) => {
          outgoing.unsafeOffer(bytes);
          done();
        },
      });
      const fiber = fork(
        Effect.catchAllCause(relay([host, String(port)], socket, outgoing), (cause) =>
          Effect.sync(() => socket.destroy(Cause.squash(cause) as Error)),
        ),
      );
      return socket.on("close", () => fiber.unsafeInterruptAsFork(fiber.id()));
    };
  });
