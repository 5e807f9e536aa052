import { Redacted } from "effect";
import { Attribute, Change, type Entry } from "ldapts";
import type { AccountWrite, NewPassword } from "../external/admin-client.ts";
import {
  differences,
  disabledValues,
  encodeWritten,
  typeBits,
  valueOf,
  type Values,
  wantedValues,
  withTickets,
  type Written,
  writtenOf,
} from "./attributes.ts";
import { accountName, type Domain } from "./names.ts";
import { markValues } from "./reading.ts";

type Write<Tag> = Extract<AccountWrite, { readonly _tag: Tag }>;

const attributesOf = (values: Values): Array<Attribute> =>
  Object.entries(values).map(([type, values]) => new Attribute({ type, values: [...values] }));

/** The form is that of MS-ADTS 3.1.1.3.1.5.1. Quotes inside the password need no escape. */
const passwordAttribute = ({ password }: NewPassword): Attribute =>
  new Attribute({ type: "unicodePwd", values: [Buffer.from(`"${Redacted.value(password)}"`, "utf16le")] });

/** The one add that makes an account. */
export const newAccount = (
  { name, settings, password }: Write<"Create">,
  domain: Domain,
): Array<Attribute> => {
  const written: Written = { ...settings, types: typeBits(password.types) };
  const blank: Entry = { dn: "" };
  const values = {
    objectClass: ["user"],
    sAMAccountName: [accountName(name)],
    adminDisplayName: [encodeWritten(written)],
    ...withTickets(wantedValues(name, blank, written, domain), blank, settings.tickets),
    ...markValues(settings.mark),
  };
  return [...attributesOf(differences(blank, values)), passwordAttribute(password)];
};

/** The attributes that an update replaces, apart from the mark and the password. */
export const replacedValues = (
  { name, settings, password }: Write<"Update">,
  entry: Entry,
  domain: Domain,
): Values => {
  const written: Written = {
    ...settings,
    types: password ? typeBits(password.types) : writtenOf(entry).types,
  };
  // A password needs the right login name, which is its salt.
  const wanted =
    settings.enabled || password ? wantedValues(name, entry, written, domain) : disabledValues(entry);
  return differences(entry, {
    ...withTickets(wanted, entry, settings.tickets),
    adminDisplayName: [encodeWritten(written)],
  });
};

/**
 * The one modify of an update. It deletes the old mark by its value, so it fails as a whole if that has changed. The
 * mark's first part is enough for this, since it has a signature of all the rest.
 */
export const accountChanges = (write: Write<"Update">, entry: Entry, domain: Domain): Array<Change> => {
  const { adminDescription, ...rest } = markValues(write.settings.mark);
  const changes = (operation: Change["operation"], attributes: ReadonlyArray<Attribute>) =>
    attributes.map((modification) => new Change({ operation, modification }));
  return [
    ...changes("delete", attributesOf({ adminDescription: [valueOf(entry, "adminDescription")!] })),
    ...changes("add", attributesOf({ adminDescription: adminDescription! })),
    ...changes(
      "replace",
      attributesOf({ ...replacedValues(write, entry, domain), ...differences(entry, rest) }),
    ),
    ...changes("replace", write.password ? [passwordAttribute(write.password)] : []),
  ];
};
