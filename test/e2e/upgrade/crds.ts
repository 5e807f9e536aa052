import { api, type Manifest } from "../support/api.ts";
import { eventually } from "../support/eventually.ts";
import { request } from "../support/http.ts";

const CRD = "CustomResourceDefinition";

export const installedCrds = (crds: Manifest[]) =>
  Promise.all(crds.map(({ metadata }) => api.get(CRD, metadata.name)));

/** Gives installed CRDs these specs and annotations, also older ones. Unlike a deletion, it keeps their objects. */
export async function replaceCrds(crds: Manifest[]): Promise<void> {
  for (const { metadata, spec } of crds) {
    // The API server's own write of the status can get between the read and the write.
    await eventually(async () => {
      const present = await api.get(CRD, metadata.name);
      const body = { ...present, metadata: { ...present.metadata, annotations: metadata.annotations }, spec };
      await request("PUT", await api.path(CRD, metadata.name), body);
    });
  }
}
