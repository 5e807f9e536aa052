import { InsufficientAccessError, InvalidCredentialsError, type ResultCodeError } from "ldapts";
import type { Refusal } from "../../realm/backend.ts";
import { KdcError } from "../external/admin-client.ts";

const MAX_WORDS = 400;

/** What a domain controller or the network said, on one line. Windows ends its messages with a NUL. */
export const wordsOf = (error: Error): string =>
  // A host with several addresses fails with an error for each, and no message of its own.
  (error instanceof AggregateError ? (error.errors[0] as Error) : error).message
    .replace(/ ?Code: 0x(\w+)$/, (_, code: string) => ` (LDAP result ${parseInt(code, 16)})`)
    .replace(/[\s\p{Cc}]+/gu, " ")
    .trim()
    .replace(/\.$/, "")
    .slice(0, MAX_WORDS);

export const DELEGATE = "Ask the domain's administrators for the delegation in docs/active-directory.md";

/** By the Windows error code that follows "data". None of these says that the password is wrong. */
const BIND_REFUSALS: Readonly<Record<string, string>> = {
  "52f": "is restricted, as by membership in Protected Users. Ask the domain's administrators to lift that",
  "530": "may not log on at this hour. Ask the domain's administrators to lift its logon hours",
  "531": "may not log on from here. Ask the domain's administrators to lift its list of workstations",
  "532": "has a password that has expired. Have a new one set, and put it in the bind Secret",
  "533": "is disabled. Ask the domain's administrators to enable it",
  "701": "has expired. Ask the domain's administrators to extend it",
  "773": "must change its password. Have a new one set, and put it in the bind Secret",
  "775": "is locked out. Wait for the lockout to end, or ask the domain's administrators to unlock it",
};

export const bindError = (url: string, username: string, error: ResultCodeError): KdcError => {
  const words = wordsOf(error);
  if (!(error instanceof InvalidCredentialsError))
    return new KdcError("KdcAccessDenied", `${url} refuses the bind as ${username}: ${words}.`);
  const refusal = BIND_REFUSALS[/\bdata (\w+)/.exec(words)?.[1] ?? ""];
  if (refusal)
    return new KdcError("KdcAccessDenied", `The account ${username} ${refusal}. ${url} says: ${words}.`);
  const message = `The password of ${username} is wrong, or there is no such account. Correct the bind Secret. ${url} says: ${words}.`;
  return new KdcError("KdcAccessDenied", message, true);
};

/** `code` is Node's for a certificate that failed its check. */
export const certificateError = (url: string, code: string, error: Error): KdcError => {
  const remedy =
    code === "ERR_TLS_CERT_ALTNAME_INVALID"
      ? "Put a name that the certificate has in activeDirectory.urls"
      : /EXPIRED|NOT_YET_VALID/.test(code)
        ? "Ask the domain's administrators to renew it, and check the clocks"
        : "Put the certificates of its root and of any intermediate authority in the Secret that activeDirectory.caSecretRef names";
  return new KdcError(
    "KdcUnreachable",
    `The certificate of ${url} is not accepted: ${wordsOf(error)}. ${remedy}.`,
  );
};

export const refusal = (reason: string, message: string): Refusal => ({ _tag: "Refused", reason, message });

/** The Windows error codes for a service name or a login name that is in use somewhere in the forest. */
const NOT_UNIQUE = /^0*21C[78]\b/i;

/** Why the domain controller did not take one account's write. */
export const refusalOf = (error: ResultCodeError): Refusal => {
  const words = wordsOf(error);
  if (error instanceof InsufficientAccessError)
    return refusal("KdcAccessDenied", `the bind account may not write it: ${words}. ${DELEGATE}`);
  return NOT_UNIQUE.test(words)
    ? refusal("PrincipalTaken", `another account in the forest has that name: ${words}`)
    : refusal("KdcRefused", `the domain controller says: ${words}`);
};
