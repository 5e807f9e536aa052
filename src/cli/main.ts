#!/usr/bin/env node
import { basename } from "node:path";
import * as NodeContext from "@effect/platform-node/NodeContext";
import * as NodeRuntime from "@effect/platform-node/NodeRuntime";
import { Console, Effect } from "effect";
import { COMMANDS } from "./commands.ts";
import { exitCodeOf, messageOf, stackOf } from "./errors.ts";
import { progress } from "./output.ts";
import { parseCommandLine } from "./parse.ts";

Effect.gen(function* () {
  const [, script = "", ...args] = process.argv;
  const program = basename(script).startsWith("kubectl-") ? "kubectl krb" : "krb-operator";
  const parsed = yield* parseCommandLine(program, COMMANDS, args, process.env);
  yield* typeof parsed === "string" ? Console.log(parsed) : parsed.command.run(parsed.options);
}).pipe(
  Effect.tapErrorCause((cause) => {
    const message = messageOf(cause);
    return Effect.forEach(message === undefined ? [] : [message, ...stackOf(cause)], progress);
  }),
  Effect.provide(NodeContext.layer),
  NodeRuntime.runMain({
    disablePrettyLogger: true,
    disableErrorReporting: true,
    // `run` sets its own exit code, since a signal is its normal end.
    teardown: (exit, end) => end(Number(process.exitCode ?? exitCodeOf(exit))),
  }),
);
