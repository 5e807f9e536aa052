import { Array as Arr, Effect } from "effect";
import { type Kdc, targetOf } from "../pods.ts";
import { Kadmin } from "./kadmin.ts";

/**
 * The releases of MIT Kerberos that the scripts and the dump codec are tested with. They depend on the dump
 * format, the update log's header, kadmin's messages and `kpropd -t`, all of which MIT is free to change.
 */
const KNOWN_VERSIONS = ["1.21"];

/** Takes the output of `klist -V`. */
const versionWarning = (image: string, output: string) => {
  const [, version = "of an unknown version", release = ""] =
    /^Kerberos 5 version ((\d\.\d{1,3})[\w.-]{0,30})/.exec(output) ?? [];
  if (KNOWN_VERSIONS.includes(release)) return undefined;
  return `The image ${image} has MIT Kerberos ${version}, and this operator knows only ${KNOWN_VERSIONS.join(", ")}. The realm is served, but its database may be misread. Check spec.image.`;
};

/** Asks one pod of each image. Replicas count too: a rollout starts with them, and stops there if the image is bad. */
export const versionWarnings = (kdcs: ReadonlyArray<Kdc>): Effect.Effect<Array<string>, never, Kadmin> => {
  const running = kdcs.flatMap((kdc) => {
    const target = targetOf(kdc);
    const status = kdc.pod?.status?.containerStatuses?.find(({ name }) => name === target?.container);
    return target && status ? [{ target, ...status }] : [];
  });
  const check = ({ target, image, imageID }: (typeof running)[number]) =>
    Effect.flatMap(Kadmin, (kadmin) => kadmin.mitVersion(target, imageID)).pipe(
      Effect.map((output) => versionWarning(image, output)),
      Effect.timeout("5 seconds"),
      Effect.catchAll(({ message }) => Effect.logInfo(`Cannot read ${target.pod}'s MIT version: ${message}`)),
    );
  const images = Arr.dedupeWith(running, (a, b) => a.imageID === b.imageID);
  return Effect.map(Effect.forEach(images, check, { concurrency: "unbounded" }), (warnings) =>
    Arr.dedupe(warnings.filter((one) => typeof one === "string")),
  );
};
