import { Command, HelpDoc, Options, ValidationError } from "@effect/cli";
import * as NodeContext from "@effect/platform-node/NodeContext";
import * as NodeRuntime from "@effect/platform-node/NodeRuntime";
import { Effect, Layer, Option, type Scope } from "effect";
import { Kube } from "../kube/kube.ts";
import { loggerLayer } from "../telemetry/logger.ts";
import { parseDuration } from "./duration.ts";
import type { PassError } from "./errors.ts";
import { Events } from "./events.ts";

/** A flag such as `--interval 30s`. Its value is in milliseconds. */
export const durationOption = (name: string, fallback: string): Options.Options<number> =>
  Options.text(name).pipe(
    Options.withDefault(fallback),
    Options.mapEffect((text) => {
      const millis = parseDuration(text);
      const help = HelpDoc.p(`--${name} must be a duration above zero, such as 30s or 1h30m`);
      return millis ? Effect.succeed(millis) : Effect.fail(ValidationError.invalidValue(help));
    }),
  );

const common = {
  kubeconfig: Options.text("kubeconfig").pipe(Options.optional, Options.map(Option.getOrUndefined)),
  context: Options.text("context").pipe(Options.optional, Options.map(Option.getOrUndefined)),
  namespaces: Options.text("namespaces").pipe(
    Options.withDescription("The namespaces to serve, with commas. Default: all."),
    Options.map((text) => text.split(",")),
    Options.withDefault(undefined),
  ),
};

/** Runs a small operator as a process, with flags, JSON logs, a cluster client, events and a clean stop. */
export const runOperator = <const Flags extends Command.Command.Config>(
  name: string,
  flags: Flags,
  main: (
    flags: Command.Command.ParseConfig<Flags>,
    namespaces: ReadonlyArray<string> | undefined,
  ) => Effect.Effect<unknown, PassError, Kube | Events | Scope.Scope>,
): void => {
  const command = Command.make(name, { flags, common }, (parsed) => {
    const { namespaces, ...cluster } = parsed.common;
    const layer = Layer.provideMerge(Events.layer(name), Kube.layer({ fieldManager: name, ...cluster }));
    return main(parsed.flags as Command.Command.ParseConfig<Flags>, namespaces).pipe(
      Effect.scoped,
      Effect.provide(layer),
      Effect.tapError((error) => Effect.logError(error.message)),
      Effect.tapDefect(Effect.logError),
    );
  });
  Command.run(command, { name, version: "" })(process.argv).pipe(
    Effect.provide([NodeContext.layer, loggerLayer("info")]),
    NodeRuntime.runMain({ disablePrettyLogger: true, disableErrorReporting: true }),
  );
};
