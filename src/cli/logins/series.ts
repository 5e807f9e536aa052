import type { KdcRequest } from "./log-line.ts";
import { ABOUT_SERVICE, type Reason } from "./reasons.ts";

/** The requests of one client from one address that ended alike. */
export interface Series extends Pick<KdcRequest, "client" | "service" | "address" | "words"> {
  readonly outcome: "Login" | "Ticket" | Reason;
  readonly count: number;
  readonly first: number;
  readonly last: number;
  readonly kdcs: ReadonlyArray<string>;
  /** For a failed login: whether the client has since logged in from that address. */
  readonly hasLoggedInSince: boolean;
}

/** How long a person may take to type a password. */
const TYPING_MS = 5 * 60_000;
/** Within this time a client may have asked several KDCs at once, or be about to answer. */
const ANSWER_MS = 2000;

const sourceOf = ({ client, address }: Pick<KdcRequest, "client" | "address">): string =>
  `${address} ${client}`;

const isAnswer = ({ outcome, words }: KdcRequest): boolean =>
  outcome === "Login" || outcome === "LockedOut" || words?.startsWith("PREAUTH_FAILED") === true;

/**
 * The challenges that no client answered. A keytab from before a rotation often lacks the encryption type that the
 * KDC now names, and its client then gives up without a word, so this is all that the log has of that failure.
 */
const unanswered = (requests: ReadonlyArray<KdcRequest>, now: number): ReadonlyArray<KdcRequest> => {
  const open = new Map<string, Array<KdcRequest>>();
  for (const request of requests) {
    const challenges = open.get(sourceOf(request)) ?? [];
    const newestIsWithin = (span: number) => request.time - (challenges.at(-1)?.time ?? -Infinity) <= span;
    open.set(sourceOf(request), challenges);
    if (request.outcome === "Challenge") challenges.push(request);
    if (!isAnswer(request)) continue;
    if (newestIsWithin(TYPING_MS)) challenges.pop();
    while (newestIsWithin(ANSWER_MS)) challenges.pop();
  }
  return [...open.values()]
    .flat()
    .flatMap((challenge) =>
      now - challenge.time > ANSWER_MS ? { ...challenge, outcome: "Unanswered" } : [],
    );
};

/** Groups the requests of all KDCs, since the two halves of a login may reach different ones. */
export const seriesOf = (all: ReadonlyArray<KdcRequest>, now: number): ReadonlyArray<Series> => {
  const requests = all.toSorted((a, b) => a.time - b.time);
  const lastLogins = new Map<string, number>();
  const groups = new Map<string, Omit<Series, "hasLoggedInSince">>();
  for (const request of [...requests, ...unanswered(requests, now)]) {
    const { client, address, outcome, words, time, kdc } = request;
    if (outcome === "Challenge") continue;
    const isOwnTicket = request.service?.startsWith("krbtgt/") === true;
    // A ticket for kadmin/changepw is what someone gets who must change their password.
    if (outcome === "Login" && isOwnTicket) lastLogins.set(sourceOf(request), time);
    const namesService = outcome === "Ticket" || !isOwnTicket || ABOUT_SERVICE.has(outcome as Reason);
    const service = namesService && outcome !== "UnknownPrincipal" ? request.service : undefined;
    const key = JSON.stringify([client, address, outcome, service, words]);
    const { count = 0, first = time, kdcs = [] } = groups.get(key) ?? {};
    const seen = { count: count + 1, first, last: time, kdcs: kdcs.includes(kdc) ? kdcs : [...kdcs, kdc] };
    groups.set(key, { client, address, outcome, service, words, ...seen });
  }
  return [...groups.values()].map((series) => ({
    ...series,
    hasLoggedInSince: series.service === undefined && (lastLogins.get(sourceOf(series)) ?? 0) > series.last,
  }));
};

export const isFailure = (series: Series): series is Series & { readonly outcome: Reason } =>
  series.outcome !== "Login" && series.outcome !== "Ticket";

/** Whether it is a probe or a replica at work. Their refusals are kept, since those are news. `peers` is `SERVICE.NAMESPACE`. */
export const isNoise = ({ client = "", outcome }: KdcRequest, peers: string): boolean =>
  ["Login", "Ticket", "Challenge"].includes(outcome) &&
  (client === "krb-operator/probe" ||
    client.startsWith("kiprop/") ||
    (client.startsWith("host/") && client.includes(`.${peers}.`)));
