import type { ExternalKdcSpec } from "../../api/external-kdc.ts";
import { NAMES_PER_INVENTORY } from "../../backends/external/backend.ts";
import { outcomeOf } from "../../backends/external/kinit.ts";
import { type Login, type Problem, REPAIR } from "./plan.ts";

export type LoginFailure = Pick<Problem, "reason" | "message">;

const TIMED_OUT = 124;
const REVOKED = "credentials have been revoked";
const NO_USABLE_KEY = /no suitable keys|Key table entry not found/;

/** Explains a failed login from kinit's exit code and output. `kdcVersion` is the KDC's newest key version. */
export const diagnose = (
  login: Login,
  output: string,
  kdcVersion: number | undefined,
): LoginFailure | undefined => {
  const code = parseInt(output, 10);
  // A KDC that demands a password change has accepted the password.
  if (code === 0 || (login.by === "initial" && output.includes("You must change it now"))) return undefined;
  if (output.includes("not found in Kerberos database")) {
    return { reason: "PrincipalMissing", message: `The KDC does not have this principal. ${REPAIR}` };
  }
  if (output.includes(REVOKED)) {
    const message =
      "The principal is disabled or locked out. If it is still wanted, see that a Principals lists it and that the server grants it. To end a lockout, run modprinc -unlock in kadmin.local.";
    return { reason: "PrincipalDisabled", message };
  }
  if (/Preauthentication failed|Password incorrect/.test(output) || NO_USABLE_KEY.test(output)) {
    const versions =
      kdcVersion === login.version
        ? `The Secret and the KDC have different keys of version ${login.version}.`
        : `The Secret has version ${login.version} of the key, and the KDC has version ${kdcVersion}.`;
    return { reason: "KeyMismatch", message: `${versions} ${REPAIR}` };
  }
  if (code === TIMED_OUT || output.includes("Cannot contact any KDC")) {
    return {
      reason: "KdcUnreachable",
      message: "The KDC does not answer. Read the log of its container kdc.",
    };
  }
  const detail = /kinit: (.*)/.exec(output)?.[1] ?? `exit code ${code}`;
  return {
    reason: "LoginFailed",
    message: `kinit failed (${detail}). The log of the KDC's container kdc has its side.`,
  };
};

const IN_ITS_TURN = `The operator reads ${NAMES_PER_INVENTORY} of its principals at each resync, and repairs this one in its turn, unless the Secret was retained or something is suspended.`;

/** Explains a failed login at a KDC whose database and log only its own administrators can read. */
export const diagnoseExternal = (
  { version }: Pick<Login, "version">,
  output: string,
  { mit, kdcs }: Pick<ExternalKdcSpec, "mit" | "kdcs">,
): LoginFailure | undefined => {
  const outcome = outcomeOf(output);
  if (outcome._tag === "Passed") return undefined;
  const { _tag, words } = outcome;
  const behind = `The ${mit ? "KDC" : "domain controller"} that answers may also be a replica that is behind.`;
  if (_tag === "UnknownName") {
    const message = `The KDC does not have this principal. ${IN_ITS_TURN} ${behind}`;
    return { reason: "PrincipalMissing", message };
  }
  if (words.includes(REVOKED)) {
    const unlock = mit ? "modprinc -unlock" : "Unlock-ADAccount";
    const message = `The principal is disabled or locked out. If it is still wanted, see that a Principals lists it and that the ExternalKdc grants it. To end a lockout, stop the client that has an old key, and ask the realm's administrators to run ${unlock}.`;
    return { reason: "PrincipalDisabled", message };
  }
  if (_tag === "WrongKey" || NO_USABLE_KEY.test(words)) {
    const message = `The KDC does not accept version ${version} of the key, which the Secret has. Each try can count towards a lockout. ${IN_ITS_TURN} ${behind}`;
    return { reason: "KeyMismatch", message };
  }
  if (_tag === "Unreachable") {
    const message = `No KDC answers at ${kdcs.join(" or ")} (${words}). Check spec.kdcs, and that DNS, firewalls and NetworkPolicies let the ExternalKdc's pod reach them.`;
    return { reason: "KdcUnreachable", message };
  }
  if (_tag === "ClockSkew") {
    const message = "The KDC's clock and that of the pod's node differ too much. Set both by NTP.";
    return { reason: "ClockSkew", message };
  }
  const message = `kinit failed (${words || `exit code ${parseInt(output, 10)}`}). The realm's administrators have the KDC's side in its log.`;
  return { reason: "LoginFailed", message };
};
