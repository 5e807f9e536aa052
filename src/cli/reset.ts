import { randomBytes } from "node:crypto";
import { Effect } from "effect";
import { keyOf } from "../kube/object.ts";
import { clusterFlags, clusterLayer, namespaceFlag, timeoutFlag } from "./cluster.ts";
import { defineCommand, oneName } from "./command.ts";
import { CommandError, EXIT } from "./errors.ts";
import { optionalFlag, switchFlag } from "./flags.ts";
import { outputFlag, print } from "./output.ts";
import { findPerson } from "./reset/person.ts";
import { awaitReset, sendReset } from "./reset/request.ts";
import { selectionOf, selectObjects, withoutKind } from "./selection.ts";

const TIMEOUT_MS = 60_000;

const definition = {
  name: "reset",
  summary: "Give a person a new first password, and end their lockout.",
  usage: "PERSON [flags]",
  examples: ["alice -n people", "alice@EXAMPLE.COM -A"],
  flags: {
    principals: optionalFlag(
      ["principals"],
      "NAME",
      "The object that lists the person, if several realms have that name.",
    ),
    timeout: timeoutFlag("How long to wait for the new password. Default: 1m."),
    namespace: namespaceFlag,
    allNamespaces: switchFlag(["all-namespaces", "A"], "Look for the person in all namespaces."),
    output: outputFlag,
    ...clusterFlags,
  },
  args: oneName("person"),
};

export const reset = defineCommand(definition, (options) =>
  Effect.gen(function* () {
    const names = options.principals === undefined ? [] : [withoutKind(options.principals)];
    const selection = yield* selectionOf({ ...options, names });
    const person = yield* findPerson(options.name, yield* selectObjects(selection), selection.namespace);
    const { name, object, secret } = person;
    const { namespace } = object.metadata;
    const timeout = options.timeout ?? TIMEOUT_MS;
    const onTimeout = () =>
      new CommandError(
        `${name} has no new password after ${timeout / 1000} s, but the request stands. See the status of Principals ${keyOf(object.metadata)}, and that the operator runs.`,
        EXIT.timeout,
      );

    const text = randomBytes(6).toString("hex");
    yield* sendReset(person, text);
    const key = yield* Effect.timeoutFail(awaitReset(person, text), { duration: timeout, onTimeout });
    yield* print(options.output, { name, namespace, secret, key }, () => [
      `${name} is unlocked, and has a new first password. To read it:`,
      `kubectl get secret ${secret} -n ${namespace} -o go-template='{{index .data "${key}" | base64decode}}'`,
    ]);
  }).pipe(Effect.provide(clusterLayer(options))),
);
