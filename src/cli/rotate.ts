import { randomBytes } from "node:crypto";
import { Command, Options } from "@effect/cli";
import { Clock, Effect } from "effect";
import { millis } from "../api/fields.ts";
import { REKEY_ANNOTATION, ROTATE_ANNOTATION } from "../api/names.ts";
import { Principalss, type StoredPrincipals } from "../api/principals.ts";
import { validSpecOf } from "../controllers/principals/spec/parse.ts";
import { Kube } from "../kube/kube.ts";
import { keyOf, type Ref } from "../kube/object.ts";
import { timestamp } from "../runtime/conditions.ts";
import {
  clusterLayer,
  clusterOptions,
  namespaceOption,
  principalsArgument,
  timeoutOption,
} from "./cluster.ts";
import { CommandError, EXIT } from "./errors.ts";
import { outputOption, print, progress } from "./output.ts";
import { awaitRequest } from "./rotate-wait.ts";
import { readinessOf } from "./status/report.ts";

const config = {
  rekey: Options.boolean("rekey").pipe(
    Options.withDescription(
      "For a leaked keytab: new keys at once, and the old ones dropped. Pods cannot log in until they see the new keytab.",
    ),
  ),
  wait: Options.boolean("wait").pipe(Options.withDescription("Wait until the KDC uses the new keys.")),
  timeout: timeoutOption("How long to wait. Default: the object's propagationDelay, and 5m more."),
  namespace: namespaceOption,
  output: outputOption,
  ...clusterOptions,
  name: principalsArgument("The Principals object."),
};

const GRACE_MS = 5 * 60_000;

const defaultTimeout = (object: StoredPrincipals): number =>
  millis(validSpecOf(object)?.spec.rotation?.propagationDelay ?? "5m") + GRACE_MS;

const findServed = (ref: Ref) =>
  Effect.gen(function* () {
    const object = yield* (yield* Kube).get(Principalss, ref);
    if (!object) {
      return yield* new CommandError({
        message: `There is no Principals ${ref.name} in namespace ${ref.namespace}.`,
      });
    }
    // The operator would take the request for one that was there at creation, and ignore it.
    if (object.status?.observedGeneration === undefined) {
      return yield* new CommandError({
        message: `The operator has not seen Principals ${keyOf(ref)} yet. Wait until it is Ready.`,
      });
    }
    return object;
  });

export const rotate = Command.make("rotate", config, (options) =>
  Effect.gen(function* () {
    const kube = yield* Kube;
    const ref = { name: options.name, namespace: options.namespace ?? kube.namespace };
    const [kind, noun, annotation] = options.rekey
      ? (["rekey", "rekey", REKEY_ANNOTATION] as const)
      : (["rotate", "rotation", ROTATE_ANNOTATION] as const);

    const before = yield* findServed(ref);
    const now = timestamp(yield* Clock.currentTimeMillis);
    const request = `${now}-${randomBytes(3).toString("hex")}`;
    yield* kube.patch(Principalss, ref, { metadata: { annotations: { [annotation]: request } } });
    const result = { ...ref, action: kind, request };
    const requested = `Requested a ${noun} of Principals ${keyOf(ref)}.`;
    if (!options.wait) {
      if (readinessOf(before).suspended)
        yield* progress("The object is suspended, so nothing happens until it is resumed.");
      return yield* print(options.output, { ...result, done: false }, () => [requested]);
    }

    yield* progress(requested);
    const rotation = yield* awaitRequest(ref, kind, options.timeout ?? defaultTimeout(before));
    const { lastTime = "", message = "" } = rotation;
    // Times are in whole seconds, so two changes can have the same one.
    if (lastTime === (before.status?.rotation?.lastTime ?? "") && lastTime < now) {
      return yield* new CommandError({ code: EXIT.problems, message: `No key changed. ${message}` });
    }
    return yield* print(options.output, { ...result, done: true, rotation }, () => [
      `Finished the ${noun} of Principals ${keyOf(ref)} at ${lastTime}. ${message}`.trim(),
    ]);
  }).pipe(Effect.provide(clusterLayer(options))),
).pipe(Command.withDescription("Request new keys for a Principals object, without an outage."));
