import { shortName, visibleText } from "../realm/names.ts";
import { type Reason, reasonOf } from "./reasons.ts";

/** One request to a KDC. A `Challenge` is the first half of a login, in which the KDC asks for proof of the key. */
export interface KdcRequest {
  readonly time: number;
  readonly kdc: string;
  readonly address: string;
  readonly outcome: "Login" | "Ticket" | "Challenge" | Reason;
  /** Absent where the KDC refused a ticket before it knew whose that was. */
  readonly client?: string;
  readonly service?: string;
  /** The KDC's own words for a refusal. */
  readonly words?: string;
}

// All that a client chooses comes after the status, and MIT escapes a line feed in a name. So the time, the address
// and the status are the KDC's own.
const LINE =
  /^(\S+) \w+ +\d+ [\d:]+ \S+ krb5kdc\[\d+\]\(info\): (AS|TGS)_REQ (?:\(\d+ etypes \{[^}]*\}\) )?(\S+): ([-\w ]+): (.*)$/s;
const TICKET_DETAILS = /^authtime -?\d+, (?:etypes \{[^}]*\})?,? ?/;

/** MIT cuts a name of 128 bytes or more, with its realm, to 124 and three dots. */
export const asLogged = (name: string, realm: string): string => {
  const full = Buffer.from(`${name}@${realm}`).toString("latin1");
  return full.length < 128 ? name : visibleText(`${full.slice(0, 124)}...`);
};

// MIT escapes an @ within a name, but neither a space nor a comma, in a name or in a realm.
const TEXT = String.raw`(?:[^\\@]|\\.)*`;
const CUT = String.raw`.{124}\.\.\.`;
const SERVICE = String.raw`(?<service>${CUT}|${TEXT}@[^,]*|<unknown server>)(?:, (?<message>.*))?$`;
/** Both names of a login have the same realm, so no realm can be chosen that moves the border between them. */
const SAME_REALM = new RegExp(
  String.raw`^(?<client>${TEXT}@(?<realm>${TEXT})) for (?<service>${TEXT}@\k<realm>)(?:, (?<message>.*))?$`,
  "s",
);
const CUT_CLIENT = new RegExp(String.raw`^(?<client>${CUT}) for ${SERVICE}`, "s");
/** For a client that the KDC has found or authenticated, whose realm is therefore a real one. */
const KNOWN_CLIENT = new RegExp(String.raw`^(?<client><unknown client>|${TEXT}@[^ ]*) for ${SERVICE}`, "s");

const namesIn = (text: string, isLogin: boolean, isKnown: boolean): Partial<Record<string, string>> => {
  const patterns = [isLogin && SAME_REALM, CUT_CLIENT, isKnown && KNOWN_CLIENT];
  for (const pattern of patterns) {
    const groups = pattern && pattern.exec(text)?.groups;
    if (groups) return groups;
  }
  // Where the border is in doubt, the whole text stands for the client, and so passes for no other.
  return { client: text };
};

/** Reads a line of a KDC's log as `Kube.logs` gives it. Undefined unless it is about a request. */
export const parseLogLine = (line: string, kdc: string, realm: string): KdcRequest | undefined => {
  const [, time = "", kind, address = "", status = "", rest = ""] = LINE.exec(line) ?? [];
  if (kind === undefined) return undefined;
  const isLogin = kind === "AS";
  const text = isLogin && status !== "ISSUE" ? rest : rest.replace(TICKET_DETAILS, "");
  const isKnown =
    !isLogin ||
    /^ISSUE$|PREAUTH/.test(status) ||
    !["UnknownPrincipal", "Other"].includes(reasonOf(status, ""));
  const { client, service, message = "" } = namesIn(text, isLogin, isKnown);
  const nameOf = (name: string | undefined) =>
    name === undefined || /^<unknown \w+>$/.test(name) ? undefined : shortName(visibleText(name), realm);
  const request = { time: Date.parse(time), kdc, address, client: nameOf(client), service: nameOf(service) };
  if (status === "ISSUE") return { ...request, outcome: isLogin ? "Login" : "Ticket" };
  if (status === "NEEDED_PREAUTH") return { ...request, outcome: "Challenge" };
  const words = visibleText(message ? `${status}: ${message}` : status);
  return { ...request, outcome: reasonOf(status, message), words };
};
