import type { Pod } from "../../kube/kind.ts";
import { keyOf } from "../../kube/object.ts";
import { timestamp } from "../../runtime/conditions.ts";
import type { KdcEntry } from "../realm/entries.ts";
import { startOf } from "./pods.ts";
import type { Series } from "./series.ts";

/** The log has no key version, so this is inferred. */
export interface OldKey {
  /** The newest version that the client can have, if it lacks the present one. */
  readonly version: number;
  /** `probable` needs a pod that is older than the key, and no other explanation. */
  readonly certainty: "probable" | "possible";
  readonly evidence: ReadonlyArray<string>;
}

const FAILS_WITH_OLD_KEY: ReadonlyArray<Series["outcome"]> = ["WrongKey", "Unanswered", "NoCommonType"];

/** Whether a failure may come from a key that was replaced at `changedAt`. A person's wrong password is no such sign. */
export const oldKeyOf = (
  { outcome, first, last }: Series,
  { key, state }: KdcEntry,
  changedAt: number | undefined,
  pod: Pod | undefined,
): OldKey | undefined => {
  if (!FAILS_WITH_OLD_KEY.includes(outcome) || state?.source === "initial") return undefined;
  if (!key || key.version < 2 || changedAt === undefined || last < changedAt) return undefined;
  // A hand-made principal may be a person's too.
  if (!pod && !state) return undefined;
  const kept = (state?.retiring ?? []).map(([version]) => version).filter((version) => version < key.version);
  const version = kept.length > 0 ? Math.max(...kept) : key.version - 1;
  const doubts = [
    pod && startOf(pod) > changedAt
      ? "That is after the change, but it may have a copy of an old keytab."
      : [],
    first < changedAt ? "It failed before the change too." : [],
    state ? [] : "Someone may also have typed a wrong password.",
  ].flat();
  const evidence = [
    `The key changed to version ${key.version} at ${timestamp(changedAt)}.`,
    pod ? `The pod ${keyOf(pod.metadata)} started at ${timestamp(startOf(pod))}.` : [],
    doubts,
  ].flat();
  return { version, certainty: pod && doubts.length === 0 ? "probable" : "possible", evidence };
};

export const oldKeyText = ({ version, certainty }: OldKey, isPod: boolean): string =>
  `${isPod ? "a pod" : "a client"} ${certainty === "probable" ? "probably still uses" : "may still use"} key version ${version}${version > 1 ? " or older" : ""}`;
