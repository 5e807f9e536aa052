import type { ExternalKdcSpec } from "../../api/external-kdc.ts";
import { splitServerKey } from "../../api/servers.ts";
import { NAMES_PER_INVENTORY } from "../../backends/external/backend.ts";
import { outcomeOf } from "../../backends/external/kinit.ts";
import { refOf } from "../../kube/object.ts";
import { type Login, type Problem, REPAIR } from "./plan.ts";

export type LoginFailure = Pick<Problem, "reason" | "message">;

const TIMED_OUT = 124;
const REVOKED = "credentials have been revoked";
const NO_USABLE_KEY = /no suitable keys|Key table entry not found/;

/** A KDC that demands a password change has accepted the password. */
const demandsChange = ({ by }: Pick<Login, "by">, output: string): boolean =>
  by === "initial" && output.includes("You must change it now");

const DISABLED =
  "The principal is disabled or locked out. If it is still wanted, see that a Principals lists it";

/** Only a person can be locked out of a KrbServer by its own policy. */
const unlockOf = ({ principal, keyState }: Login): string | undefined =>
  keyState.source === "initial" ? `To end a lockout, run krb-operator reset ${principal}.` : undefined;

/** Explains a failed login from kinit's exit code and output. `kdcVersion` is the KDC's newest key version. */
export const diagnose = (
  login: Login,
  output: string,
  kdcVersion: number | undefined,
): LoginFailure | undefined => {
  const code = parseInt(output, 10);
  if (code === 0 || demandsChange(login, output)) return undefined;
  if (output.includes("not found in Kerberos database")) {
    return { reason: "PrincipalMissing", message: `The KDC does not have this principal. ${REPAIR}` };
  }
  if (output.includes(REVOKED)) {
    const unlock = unlockOf(login) ?? "To end a lockout, run modprinc -unlock in kadmin.local.";
    return { reason: "PrincipalDisabled", message: `${DISABLED} and that the server grants it. ${unlock}` };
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

const CLOCK_SKEW = {
  reason: "ClockSkew",
  message: "The KDC's clock and that of the pod's node differ too much. Set both by NTP.",
};

const otherFailure = (words: string, output: string): LoginFailure => ({
  reason: "LoginFailed",
  message: `kinit failed (${words || `exit code ${parseInt(output, 10)}`}). The realm's administrators have the KDC's side in its log.`,
});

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
    const message = `${DISABLED} and that the ExternalKdc grants it. To end a lockout, stop the client that has an old key, and ask the realm's administrators to run ${unlock}.`;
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
  if (_tag === "ClockSkew") return CLOCK_SKEW;
  return otherFailure(words, output);
};

const NOT_FOUND = 127;

/** Explains a failed login from a pod in the Secret's namespace, to someone who cannot look at the server. */
export const diagnoseAsTenant = (login: Login, output: string): LoginFailure | undefined => {
  const outcome = outcomeOf(output);
  if (outcome._tag === "Passed" || demandsChange(login, output)) return undefined;
  const { _tag, words } = outcome;
  const isManaged = splitServerKey(login.server).kind === "KrbServer";
  const repair = isManaged ? REPAIR : IN_ITS_TURN;
  if (parseInt(output, 10) === NOT_FOUND) {
    return { reason: "NotChecked", message: `The image has no kinit (${words}). Name another with --image.` };
  }
  if (_tag === "UnknownName") {
    return { reason: "PrincipalMissing", message: `The KDC does not have this principal. ${repair}` };
  }
  if (words.includes(REVOKED)) {
    const unlock = (isManaged && unlockOf(login)) || "Only the realm's administrators can end a lockout.";
    return { reason: "PrincipalDisabled", message: `${DISABLED} and that the server grants it. ${unlock}` };
  }
  if (_tag === "WrongKey" || NO_USABLE_KEY.test(words)) {
    const message =
      login.by === "initial"
        ? "The KDC does not accept the first password. If its owner has just changed it, the operator notes that at its next resync, and it is not tried again."
        : `The KDC does not accept version ${login.version} of the key, which the Secret has. ${repair}`;
    return { reason: "KeyMismatch", message };
  }
  if (_tag === "Unreachable") {
    const message = `No KDC answers (${words}). See that the server is Ready, and that DNS and NetworkPolicies let pods in ${refOf(login.secret).namespace} reach it.`;
    return { reason: "KdcUnreachable", message };
  }
  if (_tag === "ClockSkew") return CLOCK_SKEW;
  return otherFailure(words, output);
};
