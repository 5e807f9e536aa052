import type { FileSystem } from "@effect/platform/FileSystem";
import { Array as Arr, Effect } from "effect";
import { serverTitle } from "../../api/servers.ts";
import type { Kube } from "../../kube/kube.ts";
import { type Ref, refOf } from "../../kube/object.ts";
import { CommandError } from "../errors.ts";
import { diagnoseAsTenant } from "./diagnose.ts";
import { safeLogins, type Selected } from "./lockout.ts";
import type { Login } from "./plan.ts";
import { CHECK_CONTAINER, runCheckPod } from "./pod.ts";
import type { ServerResult } from "./server.ts";
import { openSession, withoutDatabase } from "./session.ts";
import { trySparingly } from "./sparingly.ts";
import { clientImageOf, withWholeConf } from "./tenant-plan.ts";

export interface TenantInput extends Selected {
  readonly script: string;
  /** The flag --image. */
  readonly image: string | undefined;
}

/** A server whose pods the user may not use, with the problem that says so. */
export interface Forbidden extends Pick<ServerResult, "problems"> {
  readonly logins: ReadonlyArray<Login>;
}

/** One server's logins in one namespace. */
interface Batch extends Forbidden {
  readonly logins: Arr.NonEmptyReadonlyArray<Login>;
  readonly namespace: string;
  readonly image: string | undefined;
}

/** A tenant cannot read an ExternalKdc's `requestsPerSecond`, so this is low. */
const LOGINS_PER_SECOND = 20;

const NO_IMAGE =
  "You may not use the server's pods, and no Principals here has a status.clientImage for a pod of your own. Name an image with bash and kinit with --image";

/** Someone who may create no pod either is told of both ways. */
const unchecked = (
  { logins, namespace, problems }: Batch,
  { message }: { message: string },
): ServerResult => ({
  outcomes: [],
  problems: message.includes("cannot create resource")
    ? problems.map((problem) => ({
        ...problem,
        message: `${problem.message} The right to create pods in ${namespace} and exec into them would do too.`,
      }))
    : [
        {
          object: serverTitle(logins[0].server),
          reason: "NotChecked",
          message: message.replace(/\.?$/, "."),
        },
      ],
});

const tryBatch = (input: TenantInput, pod: Ref, batch: Batch) =>
  Effect.gen(function* () {
    const { server } = batch.logins[0];
    const [unconfigured, logins] = withWholeConf(batch.logins);
    const safe = safeLogins(server, undefined, logins, input);
    const session = yield* openSession(pod, CHECK_CONTAINER, withoutDatabase(input.script));
    const options = { perSecond: LOGINS_PER_SECOND, diagnose: diagnoseAsTenant };
    const { outcomes, problems } = yield* trySparingly(server, session, safe.logins, options);
    return { outcomes, problems: [...unconfigured, ...safe.problems, ...problems] };
  }).pipe(
    Effect.scoped,
    Effect.catchAll((error) => Effect.succeed(unchecked(batch, error))),
  );

const tryInOnePod = (input: TenantInput, batches: Arr.NonEmptyReadonlyArray<Batch>) =>
  Effect.gen(function* () {
    const { namespace, image } = batches[0];
    if (!image) return yield* new CommandError(NO_IMAGE);
    const pod = yield* runCheckPod(namespace, image, batches.flatMap(({ logins }) => logins).length);
    return yield* Effect.forEach(batches, (batch) => tryBatch(input, pod, batch));
  }).pipe(
    Effect.scoped,
    Effect.catchAll((error) => Effect.succeed(batches.map((batch) => unchecked(batch, error)))),
  );

/** Tries the logins from a pod in each Secret's own namespace, one pod at a time. Keys stay in their namespace. */
export const checkAsTenant = (
  input: TenantInput,
  servers: ReadonlyArray<Forbidden>,
): Effect.Effect<ReadonlyArray<ServerResult>, never, Kube | FileSystem> => {
  const batches = servers.flatMap(({ logins: all, problems }) =>
    Object.values(Arr.groupBy(all, ({ secret }) => `${refOf(secret).namespace}`)).map((logins): Batch => ({
      logins,
      problems,
      namespace: refOf(logins[0].secret).namespace!,
      image: input.image ?? clientImageOf(logins[0], input),
    })),
  );
  const byPod = Object.values(Arr.groupBy(batches, ({ namespace, image }) => `${namespace} ${image}`));
  return Effect.map(
    Effect.forEach(byPod, (same) => tryInOnePod(input, same)),
    (results) => results.flat(),
  );
};
