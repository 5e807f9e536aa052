import { Effect, Either } from "effect";
import { KrbServers } from "../api/krb-server.ts";
import { Principalss } from "../api/principals.ts";
import { Kube } from "../kube/kube.ts";
import { keyOf, type Ref } from "../kube/object.ts";
import { clusterFlags, clusterLayer, namespaceFlag, refIn, timeoutFlag } from "./cluster.ts";
import { atMost, defineCommand, oneName, type Words } from "./command.ts";
import { CommandError, EXIT, notFound } from "./errors.ts";
import { type FlagValues, optionalFlag, switchFlag } from "./flags.ts";
import { outputFlag, print, progress } from "./output.ts";
import { rotateAll } from "./rotate/all.ts";
import { changedNoKey, defaultTimeout, SUSPENDED, tooEarlyFor } from "./rotate/principals.ts";
import { type Action, awaitRequest, NOUN, sendRequest } from "./rotate/request.ts";
import { selectionOf, withoutKind } from "./selection.ts";
import { EXPOSED_TITLE, exposedLines } from "./status/realm.ts";
import { readinessOf } from "./status/report.ts";

const definition = {
  name: "rotate",
  summary: "Request new keys for a Principals object or for a realm itself, without an outage.",
  usage: "PRINCIPALS [flags]",
  examples: [
    "brokers -n kafka --wait",
    "leaked --rekey --wait",
    "--all -n kafka --wait",
    "--realm my-krb -n kerberos --wait",
  ],
  flags: {
    all: switchFlag(["all"], "In place of PRINCIPALS: every one in the namespace."),
    allNamespaces: switchFlag(["all-namespaces", "A"], "With --all: in all namespaces."),
    realm: optionalFlag(
      ["realm"],
      "SERVER",
      "In place of PRINCIPALS: a KrbServer, whose own keys are to change.",
    ),
    rekey: switchFlag(
      ["rekey"],
      "For a leaked keytab: new keys at once, and the old ones dropped. Pods cannot log in until they see the new keytab. With --realm, for a leaked realm Secret or backup.",
    ),
    wait: switchFlag(["wait"], "Wait until the KDC uses the new keys."),
    timeout: timeoutFlag(
      "How long to wait. Default: twice the object's propagationDelay, and 5m more. For a realm, 10m.",
    ),
    namespace: namespaceFlag,
    output: outputFlag,
    ...clusterFlags,
  },
  args: (
    words: Words,
    { realm, all, allNamespaces }: Readonly<Record<string, unknown>>,
  ): Either.Either<{ name?: string }, string> => {
    if (all && (realm !== undefined || words.length > 0))
      return Either.left("--all takes neither a name nor --realm.");
    if (all) return Either.right({});
    if (allNamespaces) return Either.left("--all-namespaces needs --all.");
    return typeof realm === "string"
      ? Either.map(atMost(0, words), () => ({ name: realm }))
      : oneName("name")(words.map(withoutKind));
  },
};

type Options = FlagValues<typeof definition.flags>;

const REALM_TIMEOUT_MS = 10 * 60_000;

const rotatePrincipals = Effect.fnUntraced(function* (ref: Ref, action: Action, options: Options) {
  const before = yield* (yield* Kube).get(Principalss, ref);
  if (!before) return yield* notFound("Principals", ref);
  const tooEarly = tooEarlyFor(before);
  if (tooEarly) return yield* new CommandError(tooEarly);
  const request = yield* sendRequest(Principalss, ref, action);
  const result = { ...ref, action, request };
  const requested = `Requested a ${NOUN[action]} of Principals ${keyOf(ref)}.`;
  if (!options.wait) {
    if (readinessOf(before).suspended) yield* progress(SUSPENDED);
    return yield* print(options.output, { ...result, done: false }, () => [requested]);
  }

  yield* progress(requested);
  const after = yield* awaitRequest(Principalss, ref, action, options.timeout ?? defaultTimeout(before));
  const rotation = after.status?.rotation ?? {};
  const { lastTime = "", message = "" } = rotation;
  if (changedNoKey(before, after, request))
    return yield* new CommandError(`No key changed. ${message}`, EXIT.problems);
  return yield* print(options.output, { ...result, done: true, rotation }, () => [
    `Finished the ${NOUN[action]} of Principals ${keyOf(ref)} at ${lastTime}. ${message}`.trim(),
  ]);
});

const rotateRealm = Effect.fnUntraced(function* (ref: Ref, action: Action, options: Options) {
  const before = yield* (yield* Kube).get(KrbServers, ref);
  if (!before) return yield* notFound("KrbServer", ref);
  const result = { ...ref, action, request: yield* sendRequest(KrbServers, ref, action) };
  const requested = `Requested a ${NOUN[action]} of the realm of KrbServer ${keyOf(ref)}.`;
  if (!options.wait) {
    if (readinessOf(before).suspended) yield* progress(SUSPENDED);
    return yield* print(options.output, { ...result, done: false }, () => [requested]);
  }

  yield* progress(requested);
  const after = yield* awaitRequest(KrbServers, ref, action, options.timeout ?? REALM_TIMEOUT_MS);
  const rotation = after.status?.rotation ?? {};
  const { lastTime = "", message = "", exposed } = rotation;
  return yield* print(options.output, { ...result, done: true, rotation }, () => [
    `Finished the ${NOUN[action]} of the realm of KrbServer ${keyOf(ref)} at ${lastTime}. ${message}`.trim(),
    ...(exposed ? [`${EXPOSED_TITLE}:`, ...exposedLines(exposed).map((line) => `  ${line}`)] : []),
  ]);
});

export const rotate = defineCommand(definition, (options) =>
  Effect.gen(function* () {
    const action = options.rekey ? "rekey" : "rotate";
    if (options.name === undefined) {
      const { namespace } = yield* selectionOf({ ...options, names: [] });
      return yield* rotateAll(namespace, action, options);
    }
    const ref = yield* refIn(options.namespace, options.name);
    const run = options.realm === undefined ? rotatePrincipals : rotateRealm;
    yield* run(ref, action, options);
  }).pipe(Effect.provide(clusterLayer(options))),
);
