#!/usr/bin/env node
import * as NodeContext from "@effect/platform-node/NodeContext";
import * as NodeRuntime from "@effect/platform-node/NodeRuntime";
import { Effect } from "effect";
import { COMMANDS } from "./commands.ts";
import { exitCodeOf, messageOf } from "./errors.ts";
import { dispatch } from "./line/dispatch.ts";
import { progress } from "./output.ts";

dispatch(COMMANDS, process.argv).pipe(
  Effect.tapErrorCause((cause) => {
    const sentence = messageOf(cause);
    return sentence === undefined ? Effect.void : progress(sentence);
  }),
  Effect.provide(NodeContext.layer),
  NodeRuntime.runMain({
    disablePrettyLogger: true,
    disableErrorReporting: true,
    // `run` sets its own code, since a signal is its usual end.
    teardown: (exit, end) => end(Number(process.exitCode ?? exitCodeOf(exit))),
  }),
);
