import type { StoredKrbServer } from "../../api/krb-server.ts";
import type { Pod } from "../../kube/kind.ts";
import { keyOf } from "../../kube/object.ts";
import { timestamp } from "../../runtime/conditions.ts";
import type { KdcEntry } from "../realm/entries.ts";
import { quotedName } from "../realm/names.ts";
import { keyTimeOf, type Owner, ownerOf, stateOf } from "../realm/principal.ts";
import { type OldKey, oldKeyOf, oldKeyText } from "./old-key.ts";
import { podOf } from "./pods.ts";
import { ABOUT_SERVICE, type Reason, REASONS } from "./reasons.ts";
import type { Series } from "./series.ts";

/** What is known beside the logs. Either may be empty for lack of a right. */
export interface Known {
  readonly server: StoredKrbServer;
  /** By the name as the log has it. */
  readonly entries: ReadonlyMap<string, KdcEntry>;
  readonly pods: ReadonlyArray<Pod>;
  readonly now: number;
}

/** A series as `-o json` prints it. */
export interface Requests {
  readonly principal?: string;
  readonly owner?: Owner;
  readonly service?: string;
  readonly address: string;
  readonly pod?: string;
  readonly count: number;
  readonly firstTime: string;
  readonly lastTime: string;
  readonly kdcs: ReadonlyArray<string>;
}

export interface Failure extends Requests {
  readonly reason: Reason;
  readonly message: string;
  readonly kdcMessage?: string;
  readonly loggedInSince: boolean;
  readonly oldKey?: OldKey;
}

const entryOf = ({ client }: Series, { entries }: Known): KdcEntry | undefined =>
  client === undefined ? undefined : entries.get(client);

export const requestsOf = (series: Series, known: Known): Requests => {
  const [entry, pod] = [entryOf(series, known), podOf(known.pods, series)];
  return {
    principal: entry?.name ?? series.client,
    owner: entry && ownerOf(entry),
    service: series.service,
    address: series.address,
    pod: pod && keyOf(pod.metadata),
    count: series.count,
    firstTime: timestamp(series.first),
    lastTime: timestamp(series.last),
    kdcs: series.kdcs,
  };
};

const messageOf = (series: Series, reason: Reason, entry: KdcEntry | undefined, now: number): string => {
  const service = quotedName(series.service ?? "?");
  if (ABOUT_SERVICE.has(reason)) return `${REASONS[reason]} ${service}`;
  if (reason === "Other") return `${REASONS.Other} ${quotedName(series.words ?? "")}`;
  const source = entry?.state?.source;
  if (reason === "WrongKey" && source === "initial") return "wrong password";
  if (reason === "WrongKey" && source === "random") return "wrong key";
  const state = entry && reason === "Disabled" ? stateOf(entry, now) : undefined;
  if (state === "denied") return "disabled: the server's deny has it";
  return state === "revoked" ? "disabled: it is revoked" : REASONS[reason];
};

export const failureOf = (series: Series & { readonly outcome: Reason }, known: Known): Failure => {
  const [entry, pod] = [entryOf(series, known), podOf(known.pods, series)];
  const oldKey =
    entry && !series.hasLoggedInSince
      ? oldKeyOf(series, entry, keyTimeOf(entry, known.server), pod)
      : undefined;
  const message = messageOf(series, series.outcome, entry, known.now);
  const lead = series.outcome === "Unanswered" ? "gave up" : message;
  return {
    ...requestsOf(series, known),
    reason: series.outcome,
    message: oldKey ? `${lead}: ${oldKeyText(oldKey, pod !== undefined)}` : message,
    kdcMessage: series.words,
    loggedInSince: series.hasLoggedInSince,
    oldKey,
  };
};
