import type http from "node:http";
import type https from "node:https";
import { KubeConfig } from "@kubernetes/client-node/dist/config.js";
import { Effect, type Scope } from "effect";
import { KubeConfigError } from "./errors.ts";

export interface ConnectionOptions {
  /** Default: $KUBECONFIG, then ~/.kube/config, then the pod's service account. */
  readonly kubeconfig?: string;
  readonly context?: string;
}

export interface Credentials extends https.RequestOptions {
  readonly agent: http.Agent;
  readonly headers: Record<string, string>;
}

/** How to reach one API server, over connections that stay open. */
export interface Connection {
  readonly server: URL;
  readonly namespace: string;
  /** Read again every few seconds, since tokens and certificates rotate. */
  readonly credentials: Effect.Effect<Credentials, KubeConfigError>;
  readonly forgetCredentials: () => void;
}

const CREDENTIALS_TTL_MS = 10_000;
const PLUGIN_DEADLINE = "2 minutes";

const configError = (what: string) => (cause: unknown) =>
  // A YAML error goes on to quote the file, which contains keys.
  new KubeConfigError({ message: `${what}: ${(cause as Error).message.split("\n")[0]}` });

const loadConfig = (options: ConnectionOptions): { config: KubeConfig; server: URL } => {
  const config = new KubeConfig();
  try {
    if (options.kubeconfig) config.loadFromFile(options.kubeconfig);
    else config.loadFromDefault();
  } catch (cause) {
    // The library reads the document's fields without checking its shape.
    throw cause instanceof TypeError ? new Error("it is empty, or is not a kubeconfig") : cause;
  }
  if (options.context) config.setCurrentContext(options.context);
  const context = config.getCurrentContext();
  // The library invents this context when it finds no configuration.
  if (context === "loaded-context") throw new Error("none was found; set KUBECONFIG or pass --kubeconfig");
  if (!context) throw new Error("it has no current context; pass --context");
  if (!config.getContextObject(context)) throw new Error(`it has no context "${context}"`);
  const cluster = config.getCurrentCluster();
  if (!cluster) throw new Error(`the context "${context}" names no known cluster`);
  return { config, server: new URL(cluster.server) };
};

const readCredentials = async (config: KubeConfig, last: Credentials | undefined): Promise<Credentials> => {
  const options: https.RequestOptions = {};
  await config.applyToHTTPSOptions(options);
  const sameIdentity = last && String([last.ca, last.cert]) === String([options.ca, options.cert]);
  // The library's agent carries proxy-url, but would close each connection after one request.
  const agent = sameIdentity ? last.agent : Object.assign(options.agent as http.Agent, { keepAlive: true });
  if (last && !sameIdentity) closeIdleSockets(last.agent);
  const headers = { "user-agent": "krb-operator", ...(options.headers as Record<string, string>) };
  return { ...options, agent, headers };
};

export const closeIdleSockets = (agent: http.Agent): void => {
  for (const socket of Object.values(agent.freeSockets).flat()) socket?.destroy();
};

export const connect = (
  options: ConnectionOptions,
): Effect.Effect<Connection, KubeConfigError, Scope.Scope> =>
  Effect.gen(function* () {
    const { config, server } = yield* Effect.try({
      try: () => loadConfig(options),
      catch: configError("Cannot use the kubeconfig"),
    });
    let current: Credentials | undefined;
    let expiresAt = 0;
    // A promise, unlike a lookup in Effect's caches, is not interrupted with its first caller. So a slow
    // credential plugin still finishes when the request that started it times out.
    let reading: Promise<Credentials> | undefined;
    yield* Effect.addFinalizer(() => Effect.sync(() => current?.agent.destroy()));

    const read = async (): Promise<Credentials> => {
      current = await readCredentials(config, current);
      expiresAt = performance.now() + CREDENTIALS_TTL_MS;
      return current;
    };
    const refresh = Effect.tryPromise({
      try: () => (reading ??= read().finally(() => (reading = undefined))),
      catch: configError("Cannot get credentials"),
    }).pipe(
      Effect.timeoutFail({
        duration: PLUGIN_DEADLINE,
        onTimeout: () =>
          new KubeConfigError({ message: "The kubeconfig's credential plugin did not answer" }),
      }),
    );
    yield* refresh;

    return {
      server,
      namespace: config.getContextObject(config.getCurrentContext())?.namespace?.trim() || "default",
      credentials: Effect.suspend(() =>
        current && performance.now() < expiresAt ? Effect.succeed(current) : refresh,
      ),
      forgetCredentials: () => void (expiresAt = 0),
    };
  });
