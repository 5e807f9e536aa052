import { Effect, type Scope } from "effect";
import { KDC_CONTAINER } from "../../backends/managed/names.ts";
import type { KubeError } from "../../kube/errors.ts";
import type { Exec } from "../../kube/exec.ts";
import { Kube } from "../../kube/kube.ts";
import { keyOf, type Ref } from "../../kube/object.ts";
import { CommandError } from "../errors.ts";
import { counted, progress } from "../output.ts";
import { diagnose, type LoginFailure } from "./diagnose.ts";
import type { Login } from "./plan.ts";

export type Outcome = LoginFailure | "Works" | "Changed";

const PROGRESS_EVERY = 250;

const lineReader = (exec: Exec): Effect.Effect<string, KubeError | CommandError> => {
  let lines = [""];
  return Effect.gen(function* () {
    while (lines.length === 1) {
      const bytes = yield* exec.read;
      if (!bytes)
        return yield* new CommandError({ message: `The script ended early: ${exec.stderr().trim()}` });
      lines = (lines[0] + bytes.toString()).split("\n");
    }
    return lines.shift()!;
  }).pipe(
    Effect.timeoutFail({
      duration: "30 seconds",
      onTimeout: () => new CommandError({ message: "No answer within 30 s" }),
    }),
  );
};

const requestOf = ({ by, principal, realm, data }: Login): string =>
  by === "keytab"
    ? `key ${principal}@${realm}\n`
    : `password ${principal}@${realm} ${Buffer.concat([Buffer.from(data, "base64"), Buffer.from("\n")]).toString("base64")}\n`;

/** Runs kinit in a KDC's pod for each login, over one exec. Keytabs and passwords go on stdin only. */
export const tryLogins = (
  script: string,
  pod: Ref,
  logins: ReadonlyArray<Login>,
): Effect.Effect<ReadonlyArray<Outcome>, KubeError | CommandError, Kube | Scope.Scope> =>
  Effect.gen(function* () {
    yield* progress(`Trying ${counted(logins.length, "login")} at ${keyOf(pod)}.`);
    const target = { namespace: pod.namespace ?? "", pod: pod.name, container: KDC_CONTAINER };
    const exec = yield* (yield* Kube).exec({ ...target, command: ["bash", "-c", script] });
    const nextLine = lineReader(exec);

    const versions = new Map<string, number>();
    for (let line = yield* nextLine; line !== ""; line = yield* nextLine) {
      const [name = "", version] = line.split("\t");
      versions.set(name, Math.max(versions.get(name) ?? 0, Number(version)));
    }

    let keytab = "";
    const outcomes = yield* Effect.forEach(logins, (login, at) =>
      Effect.gen(function* () {
        if (at > 0 && at % PROGRESS_EVERY === 0)
          yield* progress(`${at} of ${logins.length} at ${keyOf(pod)}.`);
        const version = versions.get(`${login.principal}@${login.realm}`);
        // Trying an old password would count towards its owner's lockout.
        if (login.by === "initial" && version !== undefined && version !== login.version)
          return "Changed" as const;
        if (login.by === "keytab" && login.data !== keytab)
          yield* exec.write(`keytab ${(keytab = login.data)}\n`);
        yield* exec.write(requestOf(login));
        const said = yield* nextLine;
        return diagnose(login, { code: parseInt(said, 10), output: said }, version) ?? ("Works" as const);
      }),
    );
    yield* exec.write("end\n");
    yield* Effect.ignore(Effect.timeout(exec.exit, "2 seconds"));
    return outcomes;
  });
