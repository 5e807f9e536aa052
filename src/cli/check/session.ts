import { Effect, type Scope } from "effect";
import type { KubeError } from "../../kube/errors.ts";
import type { Exec } from "../../kube/exec.ts";
import { Kube } from "../../kube/kube.ts";
import { keyOf, type Ref } from "../../kube/object.ts";
import { CommandError } from "../errors.ts";
import { counted, progress } from "../output.ts";
import type { Login } from "./plan.ts";

export type SessionError = KubeError | CommandError;

/** templates/check.sh, running in one pod. */
export interface Session {
  /** The newest key version of each principal, by its name with the realm. Empty in a pod without a database. */
  readonly versions: ReadonlyMap<string, number>;
  /** Gives kinit's exit code and output. */
  readonly kinit: (login: Login) => Effect.Effect<string, SessionError>;
  /** Visits the logins in order, says how far it has come, and ends the script. */
  readonly forEach: <A>(
    logins: ReadonlyArray<Login>,
    visit: (login: Login) => Effect.Effect<A, SessionError>,
  ) => Effect.Effect<ReadonlyArray<A>, SessionError>;
}

const PROGRESS_EVERY = 250;

const lineReader = (exec: Exec) => {
  const onTimeout = () => new CommandError("No answer within 30 s");
  let lines = [""];
  return Effect.gen(function* () {
    while (lines.length === 1) {
      const bytes = yield* exec.read;
      if (!bytes) return yield* new CommandError(`The script ended early: ${exec.stderr().trim()}`);
      lines = (lines[0] + bytes.toString()).split("\n");
    }
    return lines.shift()!;
  }).pipe(Effect.timeoutFail({ duration: "30 seconds", onTimeout }));
};

const scriptRequestOf = ({ by, principal, realm, data }: Login): string =>
  by === "keytab"
    ? `key ${principal}@${realm}\n`
    : `password ${principal}@${realm} ${Buffer.concat([Buffer.from(data, "base64"), Buffer.from("\n")]).toString("base64")}\n`;

/** The command for a pod that is no KDC. */
export const withoutDatabase = (script: string): ReadonlyArray<string> => [
  "bash",
  "-c",
  script,
  "check",
  "--no-database",
];

/** Starts the script over one exec. Keys go on stdin, never in arguments. */
export const openSession = (
  pod: Ref,
  container: string,
  command: ReadonlyArray<string>,
): Effect.Effect<Session, SessionError, Kube | Scope.Scope> =>
  Effect.gen(function* () {
    const target = { namespace: pod.namespace ?? "", pod: pod.name, container };
    const exec = yield* (yield* Kube).exec({ ...target, command });
    const nextLine = lineReader(exec);

    // The script starts by listing the name and version of every key, and then an empty line.
    const versions = new Map<string, number>();
    for (let line = yield* nextLine; line !== ""; line = yield* nextLine) {
      const [name = "", version] = line.split("\t");
      versions.set(name, Math.max(versions.get(name) ?? 0, Number(version)));
    }

    let [keytab, settings] = ["", ""];
    return {
      versions,
      kinit: (login) =>
        Effect.gen(function* () {
          if (login.by === "keytab" && login.data !== keytab)
            yield* exec.write(`keytab ${(keytab = login.data)}\n`);
          if (login.settings !== settings) yield* exec.write(`settings ${(settings = login.settings)}\n`);
          yield* exec.write(scriptRequestOf(login));
          return yield* nextLine;
        }),
      forEach: (logins, visit) =>
        Effect.gen(function* () {
          yield* progress(`Trying ${counted(logins.length, "login")} at ${keyOf(pod)}.`);
          const results = yield* Effect.forEach(logins, (login, at) =>
            at > 0 && at % PROGRESS_EVERY === 0
              ? Effect.zipRight(progress(`${at} of ${logins.length} at ${keyOf(pod)}.`), visit(login))
              : visit(login),
          );
          yield* exec.write("end\n");
          yield* Effect.ignore(Effect.timeout(exec.exit, "2 seconds"));
          return results;
        }),
    };
  });
