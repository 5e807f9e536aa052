import type { Entry } from "ldapts";
import type { Account } from "../external/admin-client.ts";
import { editsOf, isDisabled, ticketsOf, valueOf, type Values, valuesOf, writtenOf } from "./attributes.ts";
import type { Domain } from "./names.ts";

/** Windows allows no more in adminDescription. The rest goes into wbemPath, which the account cannot write either. */
const MARK_HEAD_LENGTH = 1024;

export const markValues = (mark: string): Values => ({
  adminDescription: [mark.slice(0, MARK_HEAD_LENGTH)],
  wbemPath: mark.length > MARK_HEAD_LENGTH ? [mark.slice(MARK_HEAD_LENGTH)] : [],
});

export const markOf = (entry: Entry): string | undefined => {
  const head = valueOf(entry, "adminDescription");
  return head?.length === MARK_HEAD_LENGTH ? head + (valueOf(entry, "wbemPath") ?? "") : head;
};

export const versionOf = (entry: Entry): number => Number(valueOf(entry, "msDS-KeyVersionNumber") ?? 0);

interface Details {
  readonly guid?: string;
  readonly hasServiceName?: boolean;
}

export const detailsOf = ({ details = {} }: Account): Details => details;

/**
 * An account in the unit. Each edit shows in a flag that makes the operator write it again: in `enabled` if it
 * changes that, and otherwise in `passwordExpires`, which every update lifts. A lockout is no edit.
 */
export const accountOf = (name: string, entry: Entry, domain: Domain): Account => {
  const written = writtenOf(entry);
  const edits = editsOf(name, entry, domain);
  const enabled = written.enabled ? !isDisabled(entry) : edits.length > 0;
  const isEdited = edits.length > 0 && enabled === written.enabled;
  return {
    enabled,
    service: written.service,
    tickets: ticketsOf(entry),
    mark: markOf(entry),
    version: versionOf(entry),
    passwordExpires: isEdited,
    edits,
    details: {
      guid: (entry.objectGUID as Buffer).toString("hex"),
      hasServiceName: valuesOf(entry, "servicePrincipalName").includes(name),
    } satisfies Details,
  };
};

/** An account elsewhere, whatever mark it has. Nothing of it is read, so its own changes are not the operator's concern. */
export const foreignAccount = ({ dn }: Entry): Account => ({
  enabled: true,
  service: true,
  version: 0,
  passwordExpires: false,
  details: { dn },
});
