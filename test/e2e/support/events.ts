import { expect } from "vitest";
import { Api, type Manifest } from "./api.ts";
import { eventually } from "./eventually.ts";

/** The messages of an object's Warning events with this reason. */
export async function warningsOf({ kind, metadata }: Manifest, reason: string): Promise<string[]> {
  return (await new Api(metadata.namespace).list("Event"))
    .filter(({ involvedObject: about }) => about.kind === kind && about.name === metadata.name)
    .filter((event) => event.type === "Warning" && event.reason === reason)
    .map(({ message }) => message);
}

export const waitWarning = (object: Manifest, reason: string, pattern: RegExp) =>
  eventually(async () =>
    expect(await warningsOf(object, reason)).toContainEqual(expect.stringMatching(pattern)),
  );
