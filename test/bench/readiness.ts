import type { IncomingMessage } from "node:http";
import https from "node:https";
import { createInterface } from "node:readline";
import { api, type Manifest } from "../e2e/support/api.ts";
import { connection, request } from "../e2e/support/http.ts";
import { GROUP } from "../e2e/support/manifests.ts";

export const ROTATE = `${GROUP}/rotate`;

const DEADLINE_MS = 15 * 60_000;

const keyOf = ({ metadata }: Manifest) => `${metadata.namespace}/${metadata.name}`;

/** What an object has reached: a generation, and the rotation request that it has carried out to the end. */
const markOf = ({ metadata }: Manifest, generation: number, rotated = "") =>
  `${metadata.uid}/${generation}/${rotated}`;

/** Learns from a watch when each Principals is Ready, so that no polling delays or disturbs the measure. */
export async function watchReadiness() {
  const path = await api.path("Principals");
  const ready = new Map<string, string>();
  const waiting = new Map<string, () => void>();
  const abort = new AbortController();
  let version = (await request("GET", `${path}?limit=1`)).metadata.resourceVersion;

  const follow = async () => {
    const url = `${connection.server}${path}?watch=1&allowWatchBookmarks=1&resourceVersion=${version}`;
    const options = { ...connection.tls, headers: connection.headers, signal: abort.signal };
    const input = await new Promise<IncomingMessage>((resolve, reject) =>
      https.get(url, options, resolve).on("error", reject),
    );
    for await (const line of createInterface({ input })) {
      const { type, object } = JSON.parse(line);
      if (type === "ERROR") throw new Error(`the benchmark's watch failed: ${object.message}`);
      version = object.metadata.resourceVersion ?? version;
      if (!object.status?.processed) continue;
      const { observedGeneration, rotation } = object.status;
      if (rotation?.phase === "Staged") continue;
      const mark = markOf(object, observedGeneration, rotation?.lastHandledRotate);
      ready.set(keyOf(object), mark);
      waiting.get(mark)?.();
      waiting.delete(mark);
    }
  };
  const following = (async () => {
    while (!abort.signal.aborted) await follow();
  })().catch((error) => abort.signal.aborted || Promise.reject(error));

  return {
    close: () => abort.abort(),
    /** Resolves once these generations of the objects are all Ready, with no rotation still to finish. */
    async all(objects: Manifest[]) {
      const each = objects.map((object) => {
        const { generation, annotations } = object.metadata;
        const mark = markOf(object, generation, annotations?.[ROTATE]);
        return new Promise<void>((resolve) =>
          ready.get(keyOf(object)) === mark ? resolve() : waiting.set(mark, resolve),
        );
      });
      let timer: NodeJS.Timeout | undefined;
      const late = new Promise((_, reject) => {
        timer = setTimeout(() => reject(new Error(`${waiting.size} objects are not Ready`)), DEADLINE_MS);
      });
      await Promise.race([Promise.all(each), following, late]).finally(() => clearTimeout(timer));
    },
  };
}

export type Readiness = Awaited<ReturnType<typeof watchReadiness>>;
