import { Effect, Fiber } from "effect";
import { makeExternalBackend } from "../../../backends/external/backend.ts";
import { makeLoginCheck } from "../../../backends/external/logins.ts";
import { traitsOf } from "../../../backends/external/realm.ts";
import { diagnose } from "../../../servers/pods/diagnosis.ts";
import { isReady, readyPeriodOf } from "../../../servers/pods/pod.ts";
import { Caches, clientPodOf } from "../caches.ts";
import type { Session } from "../sessions.ts";
import { KdcClients } from "./clients.ts";
import { readCredentials } from "./credentials.ts";
import { kdcProblem } from "./retries.ts";

const ensureConnection = Effect.fnUntraced(function* ({
  server,
  connection,
  keys,
  podExec,
  throttle,
}: Session) {
  const { realm, kdcs, mit, activeDirectory } = server.spec;
  const client = clientPodOf((yield* Caches).owned, server);
  // kadmin runs in the pod, and ends with it.
  const lacksPod = mit !== undefined && !isReady(client.pod);
  if (lacksPod) yield* connection.close;
  const { login, secret, version } = yield* readCredentials(server);
  if (lacksPod) return yield* Effect.flip(diagnose(client));

  const { connect } = yield* KdcClients;
  const settings = "mit" in login ? [mit, kdcs, readyPeriodOf(client)] : [activeDirectory, login.ca];
  yield* connection.ensure({ id: JSON.stringify([version, settings]), version, secret }, (preferredUrl) =>
    connect(login, { realm, kdcs, keys, podExec, throttle, preferredUrl }),
  );
});

/** Connects with the present spec and Secrets. The first connection also reads every listed name, for the backend. */
export const connectSession = Effect.fnUntraced(function* (session: Session) {
  const { server, keys, connection, list, kinit } = session;
  yield* Effect.ensuring(ensureConnection(session), connection.resumeCalls);
  if (session.served) return;
  const options = {
    keys,
    traits: traitsOf(server.spec),
    client: connection.client,
    address: () => connection.status().address,
    names: list,
  };
  // At a low requestsPerSecond this outlasts a pass, and the next one goes on waiting for it.
  session.starting ??= yield* Effect.forkIn(makeExternalBackend(options), session.scope);
  const backend = yield* Effect.mapError(Fiber.join(session.starting), (error) => {
    session.starting = undefined;
    return kdcProblem(error);
  });
  session.served = { backend, checkLogins: makeLoginCheck(backend, keys, kinit, options.traits) };
});
