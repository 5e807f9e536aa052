import { refused, type Refusal } from "../../realm/backend.ts";
import { KdcError } from "../external/admin-client.ts";
import { outcomeOf } from "../external/kinit.ts";
import { oneLine } from "../pod/channel.ts";
import type { Failures } from "../pod/connection.ts";

/** Who talks to what. `admin` has its realm. */
export interface Peers {
  readonly admin: string;
  readonly adminServer: string;
  readonly kdcs: ReadonlyArray<string>;
}

const MAX_WORDS = 300;

/** kadmin reports a failure as `COMMAND: WORDS while DOING`. Undefined for any other answer. */
export const errorIn = (answer: string): string | undefined =>
  /^(?:kadmin|[a-z]+_[a-z]+): (.+?) while /m.exec(answer)?.[1]?.slice(0, MAX_WORDS);

export const wordsOf = (answer: string): string => errorIn(answer) ?? oneLine(answer).slice(0, MAX_WORDS);

export const isAbsent = (answer: string): boolean => errorIn(answer) === "Principal does not exist";

/** For an answer that is no success, and concerns one name. */
export const refusalOf = (answer: string, fullName: string, { admin }: Peers): Refusal => {
  const words = wordsOf(answer);
  return /^Operation requires .* privilege|^Insufficient authorization/.test(words)
    ? refused(
        `the KDC says: ${words}. Ask the realm's administrators for this line in kadm5.acl: ${admin} admci ${fullName}`,
        "KdcAccessDenied",
      )
    : refused(`the KDC says: ${words}`);
};

/** kadmin never connects again, so after such an answer every later one is a failure too. */
export const lostConnection = (answer: string, { adminServer }: Peers): KdcError | undefined => {
  const words = errorIn(answer);
  return words && /^Communication failure|^GSS-API|RPC/.test(words)
    ? new KdcError("KdcUnreachable", `The connection to kadmind at ${adminServer} was lost: ${words}.`)
    : undefined;
};

export const sessionFailures = ({ adminServer }: Peers): Failures<KdcError> => {
  const failed = (message: string) =>
    new KdcError(
      "KdcUnreachable",
      `kadmin cannot reach ${adminServer} from its pod: ${message.replace(/\.$/, "")}.`,
    );
  return {
    failed,
    ended: (exec) => failed(oneLine(exec.stderr()) || "another session took over, or the container stopped"),
    late: (_, deadline) =>
      new KdcError(
        "KdcUnreachable",
        `kadmind at ${adminServer} did not answer within ${deadline}. Check that it runs, and that the pod may connect to it.`,
      ),
  };
};

/** Reads kinit's exit code and output. */
export const loginError = (answer: string, { admin, kdcs }: Peers): KdcError | undefined => {
  const outcome = outcomeOf(answer.replace(/Password for \S+: +/, ""));
  if (outcome._tag === "Passed") return undefined;
  const words = outcome.words.replace(/\.?\s*$/, "");
  const denied = (cause: string, remedy: string, wrongCredentials = false) =>
    new KdcError("KdcAccessDenied", `${admin} cannot log in: ${cause}. ${remedy}.`, wrongCredentials);
  if (outcome._tag === "Unreachable")
    return new KdcError(
      "KdcUnreachable",
      `No KDC answers at ${kdcs.join(", ")}: ${words}. Check kdcs, and that the pod may connect to them.`,
    );
  if (outcome._tag === "ClockSkew")
    return new KdcError(
      "ClockSkew",
      `${admin} cannot log in: ${words}. Set the clocks of the nodes and the KDC right.`,
    );
  if (outcome._tag === "WrongKey")
    return denied(words, "Put its present password or keytab in the Secret", true);
  if (outcome._tag === "UnknownName" && words.startsWith("Client"))
    return denied(words, "Check realm and mit.adminPrincipal");
  if (/Password (has )?expired/.test(words))
    return denied("Password has expired", "Ask the realm's administrators for one that does not expire");
  if (/key ?tab/i.test(words)) return denied(words, "The Secret must have a keytab with its AES keys");
  if (/revoked|has expired/.test(words))
    return denied(words, "Ask the realm's administrators to unlock or enable it");
  return new KdcError("KdcRefused", `The KDC gives ${admin} no ticket for kadmin/admin: ${words}.`);
};

/** Reads what kadmin says before its first prompt. */
export const startError = (greeting: string, { adminServer }: Peers): KdcError | undefined => {
  if (!greeting.endsWith("kadmin has ended\n")) return undefined;
  const words = wordsOf(greeting);
  const remedy = "Check mit.adminServer, that kadmind runs, and that the pod may connect to it.";
  return /^Communication failure|^Cannot resolve|^Bad krb5 admin server|^Connection/.test(words)
    ? new KdcError("KdcUnreachable", `kadmind at ${adminServer} does not answer: ${words}. ${remedy}`)
    : new KdcError(
        "KdcRefused",
        `kadmind at ${adminServer} does not accept the KDC's ticket: ${words}. Check that it serves the same realm as kdcs, and that its clock is right.`,
      );
};
