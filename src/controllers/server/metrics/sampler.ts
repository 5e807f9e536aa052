import { FileSystem } from "@effect/platform/FileSystem";
import { Effect, type Scope } from "effect";
import { type Call, kadminError } from "../../../backends/managed/kadmin/error.ts";
import type { Target } from "../../../backends/managed/kadmin/kadmin.ts";
import { FAILURES } from "../../../backends/managed/kadmin/protocol.ts";
import { oneLine, SESSION_COMMAND, startScript } from "../../../backends/pod/channel.ts";
import { templatePath } from "../../../kerberos/templates.ts";
import type { Exec } from "../../../kube/exec.ts";
import { Kube } from "../../../kube/kube.ts";
import { parseSample, type Sample } from "./sample.ts";

/** Opens one exec, and gives the call that takes a sample over it. It is of no use after a failure. */
export type OpenSampler = (target: Target) => Effect.Effect<Call<Sample>, { message: string }, Scope.Scope>;

const SCRIPTS = ["scripts/volume.sh", "scripts/kdc-log.sh", "metrics.sh"];
const NEWLINE = Buffer.from("\n");
const MAX_ANSWER_BYTES = 4096;

const failures = {
  ...FAILURES,
  ended: (exec: Exec) =>
    kadminError(`The script ended: ${oneLine(exec.stderr()) || "its container stopped"}`),
};

const inTime = <A>(call: Call<A>): Call<A> =>
  Effect.timeoutFail(call, { duration: "10 seconds", onTimeout: () => kadminError("No answer within 10 s") });

/** The exec is apart from the kadmin session, so that neither waits for the other. */
export const makeSampler: Effect.Effect<OpenSampler, never, Kube | FileSystem> = Effect.gen(function* () {
  const [kube, files] = yield* Effect.all([Kube, FileSystem]);
  const script = Buffer.concat(
    yield* Effect.orDie(Effect.forEach(SCRIPTS.map(templatePath), files.readFile)),
  );
  return Effect.fnUntraced(function* (target: Target) {
    const exec = yield* kube.exec({ ...target, command: SESSION_COMMAND });
    const channel = yield* inTime(startScript(exec, script, failures));
    const answer = channel.exchange(NEWLINE, channel.readUntil(NEWLINE, MAX_ANSWER_BYTES));
    return Effect.flatMap(inTime(answer), (line) => parseSample(line.toString()));
  });
});
