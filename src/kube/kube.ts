import type { V1APIResourceList } from "@kubernetes/client-node";
import { Context, Effect, Layer, Option, type Scope, Stream } from "effect";
import { connect, type Connection, type ConnectionOptions } from "./connection.ts";
import type { KubeConfigError, KubeError } from "./errors.ts";
import { type Exec, exec, type ExecOptions } from "./exec.ts";
import type { Kind } from "./kind.ts";
import { logLines, type LogOptions } from "./logs.ts";
import type { KubeObject, Ref } from "./object.ts";
import { groupPath, locate, type Query, type Verb } from "./paths.ts";
import { makeTransport } from "./request.ts";
import { type WatchEvent, watchOnce } from "./watch.ts";

export interface KubeOptions extends ConnectionOptions {
  /** Who owns the fields that this client writes. */
  readonly fieldManager: string;
  /** The deadline of each request. Default: 15 s. */
  readonly deadlineMs?: number;
}

export interface Selection {
  /** Default: all. */
  readonly namespace?: string;
  readonly labelSelector?: string;
  readonly fieldSelector?: string;
  /** The objects then have nothing but `metadata`. */
  readonly metadataOnly?: boolean;
}

export interface Page<A> {
  readonly items: ReadonlyArray<A>;
  /** The same on all pages of one list. */
  readonly resourceVersion: string;
  readonly hasMore?: boolean;
}

export interface DeleteOptions {
  /** Preconditions: the delete fails with 409 unless the object matches them. */
  readonly uid?: string;
  readonly resourceVersion?: string;
  /** Keep what the object owns. */
  readonly orphan?: boolean;
  /** With 0, a pod is removed at once, whether or not its containers have ended. */
  readonly gracePeriodSeconds?: number;
}

export interface ServedKind extends Kind {
  readonly verbs: ReadonlyArray<string>;
}

export type Call<A> = Effect.Effect<A, KubeError>;

export interface KubeClient {
  /** The context's namespace, or the pod's own. */
  readonly namespace: string;
  readonly get: <A extends KubeObject>(kind: Kind<A>, ref: Ref) => Call<A | undefined>;
  readonly list: <A extends KubeObject>(kind: Kind<A>, selection?: Selection) => Call<ReadonlyArray<A>>;
  /** A list, one page in memory at a time. */
  readonly pages: <A extends KubeObject>(
    kind: Kind<A>,
    selection?: Selection & { readonly limit?: number },
  ) => Stream.Stream<Page<A>, KubeError>;
  readonly watch: <A extends KubeObject>(
    kind: Kind<A>,
    selection: Selection & { readonly resourceVersion: string; readonly maxSeconds?: number },
  ) => Stream.Stream<WatchEvent<A>, KubeError>;
  /** A dry run passes admission, and stores nothing. */
  readonly create: <A extends KubeObject>(
    kind: Kind<A>,
    object: NoInfer<A>,
    options?: { readonly dryRun?: boolean },
  ) => Call<A>;
  readonly replace: <A extends KubeObject>(kind: Kind<A>, object: NoInfer<A>) => Call<A>;
  /** Server-side apply, which takes over fields that others have changed. */
  readonly apply: <A extends KubeObject>(kind: Kind<A>, object: NoInfer<A>) => Call<A>;
  /** A JSON merge patch. A `metadata.resourceVersion` in it is a precondition. */
  readonly patch: <A extends KubeObject>(kind: Kind<A>, ref: Ref, patch: object) => Call<A>;
  /** A JSON merge patch of the status subresource, as in `{ status: {...} }`. */
  readonly patchStatus: <A extends KubeObject>(kind: Kind<A>, ref: Ref, patch: object) => Call<A>;
  /** Gives the object if the server sent it back, as it does while finalizers remain. A missing object is no error. */
  readonly delete: <A extends KubeObject>(
    kind: Kind<A>,
    ref: Ref,
    only?: DeleteOptions,
  ) => Call<A | undefined>;
  /** The kinds that the server has for a group and version. */
  readonly discover: (apiVersion: string) => Call<ReadonlyArray<ServedKind>>;
  readonly exec: (options: ExecOptions) => Effect.Effect<Exec, KubeError, Scope.Scope>;
  readonly logs: (options: LogOptions) => Stream.Stream<string, KubeError>;
}

export class Kube extends Context.Tag("Kube")<Kube, KubeClient>() {
  static readonly layer = (options: KubeOptions): Layer.Layer<Kube, KubeConfigError> =>
    Layer.scoped(
      Kube,
      Effect.map(connect(options), (connection) => makeClient(connection, options)),
    );
}

export const PAGE_SIZE = 500;
const WATCH_SECONDS = 290;
const MERGE = "application/merge-patch+json";
const APPLY = "application/apply-patch+yaml";

interface RawList<A> {
  readonly items: ReadonlyArray<A> | null;
  readonly metadata: { readonly resourceVersion: string; readonly continue?: string };
}

const metadataAs = (selection: Selection, as: string): string | undefined =>
  selection.metadataOnly ? `application/json;as=${as};g=meta.k8s.io;v=v1` : undefined;

/** Turns a 404 into `undefined`. */
export const unlessAbsent = <A>(call: Call<A>): Call<A | undefined> =>
  Effect.catchAll(call, (error) => (error.status === 404 ? Effect.succeed(undefined) : error));

const makeClient = (connection: Connection, options: KubeOptions): KubeClient => {
  const { fieldManager, deadlineMs = 15_000 } = options;
  const transport = makeTransport(connection, deadlineMs);
  const { json } = transport;

  /** Sends a whole object. The verb is that of RBAC, and `patch` is a server-side apply. */
  const write = <A extends KubeObject>(verb: Verb, kind: Kind<A>, object: A, query?: Query) =>
    json<A>({
      ...locate(verb, kind, object.metadata, { fieldManager, ...query }),
      contentType: verb === "patch" ? APPLY : undefined,
      body: { ...object, apiVersion: kind.apiVersion, kind: kind.kind },
    });
  const patch = <A extends KubeObject>(kind: Kind<A>, ref: Ref, body: object, subresource?: string) =>
    json<A>({ ...locate("patch", kind, ref, { fieldManager }, subresource), contentType: MERGE, body });

  const pages = <A extends KubeObject>(kind: Kind<A>, selection: Selection & { limit?: number } = {}) =>
    Stream.paginateEffect(undefined as string | undefined, (token) => {
      const { namespace, labelSelector, fieldSelector, limit = PAGE_SIZE } = selection;
      const query = { labelSelector, fieldSelector, limit, continue: token };
      const accept = metadataAs(selection, "PartialObjectMetadataList");
      return Effect.map(
        json<RawList<A>>({ ...locate("list", kind, { namespace }, query), accept }),
        ({ items, metadata }) => [
          {
            items: items ?? [],
            resourceVersion: metadata.resourceVersion,
            hasMore: Boolean(metadata.continue),
          },
          Option.fromNullable(metadata.continue || undefined),
        ],
      );
    });

  return {
    namespace: connection.namespace,
    pages,
    get: (kind, ref) => unlessAbsent(json(locate("get", kind, ref))),
    list: (kind, selection) =>
      Effect.map(Stream.runCollect(pages(kind, selection)), (all) => [...all].flatMap((page) => page.items)),
    watch: (kind, selection) => {
      const { namespace, labelSelector, fieldSelector, resourceVersion, maxSeconds = Infinity } = selection;
      const timeoutSeconds = Math.min(maxSeconds, WATCH_SECONDS - Math.floor(Math.random() * 30));
      const query = { labelSelector, fieldSelector, resourceVersion, timeoutSeconds };
      // From version 0, bookmarks ask for a streamed list, which a cluster with an older etcd refuses.
      const allowWatchBookmarks = resourceVersion !== "0" || undefined;
      const target = locate("watch", kind, { namespace }, { watch: true, allowWatchBookmarks, ...query });
      const accept = metadataAs(selection, "PartialObjectMetadata");
      return watchOnce(transport, { ...target, accept }, timeoutSeconds);
    },
    create: (kind, object, { dryRun } = {}) => write("create", kind, object, dryRun ? { dryRun: "All" } : {}),
    replace: (kind, object) => write("update", kind, object),
    apply: (kind, object) => write("patch", kind, object, { force: true }),
    patch,
    patchStatus: (kind, ref, body) => patch(kind, ref, body, "status"),
    delete: <A extends KubeObject>(kind: Kind<A>, ref: Ref, only: DeleteOptions = {}) => {
      const preconditions = { uid: only.uid, resourceVersion: only.resourceVersion };
      const body = {
        preconditions,
        propagationPolicy: only.orphan ? "Orphan" : "Background",
        gracePeriodSeconds: only.gracePeriodSeconds,
      };
      return Effect.map(unlessAbsent(json<A>({ ...locate("delete", kind, ref), body })), (answer) =>
        answer?.kind === kind.kind ? answer : undefined,
      );
    },
    discover: (apiVersion) => {
      const path = groupPath(apiVersion);
      const request = json<V1APIResourceList>({
        verb: "discover",
        resource: apiVersion,
        method: "GET",
        path,
      });
      return Effect.map(unlessAbsent(request), (found) =>
        (found?.resources ?? [])
          .filter(({ name }) => !name.includes("/"))
          .map(({ name, kind, namespaced, verbs }) => ({
            apiVersion,
            kind,
            plural: name,
            namespaced,
            verbs,
          })),
      );
    },
    exec: (execOptions) => exec(connection, execOptions, deadlineMs),
    logs: (logOptions) => logLines(transport, logOptions, deadlineMs),
  };
};
