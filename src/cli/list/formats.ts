import { stringify } from "csv-stringify/sync";
import { spanText, table } from "../output.ts";
import { quotedName } from "../realm/names.ts";
import { ownerText } from "../realm/principal.ts";
import type { Row } from "./row.ts";

const HEADINGS = ["PRINCIPAL", "OWNER", "STATE", "VERSION", "TYPE", "KEY AGE", "NEXT ROTATION"];

export const tableOf = (rows: ReadonlyArray<Row>): ReadonlyArray<string> =>
  table([
    HEADINGS,
    ...rows.map((row) => [
      quotedName(row.name),
      ownerText(row),
      row.state,
      `${row.version ?? "-"}`,
      row.encryptionType ?? "-",
      row.keyAgeSeconds === undefined ? "-" : spanText(row.keyAgeSeconds * 1000),
      row.nextRotation ?? (row.rotation === "none" ? "-" : row.rotation),
    ]),
  ]);

const COLUMNS = [
  "name",
  "origin",
  "namespace",
  "object",
  "state",
  "version",
  "encryptionType",
  "keyTime",
  "keyAgeSeconds",
  "rotation",
  "nextRotation",
  "expires",
] satisfies ReadonlyArray<keyof Row>;

const MONTH =
  "jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?|nov(ember)?|dec(ember)?";
const WEEKDAY = "mon(day)?|tue(sday)?|wed(nesday)?|thu(rsday)?|fri(day)?|sat(urday)?|sun(day)?";
const IS_A_VALUE = new RegExp(`^(\\P{L}|(true|false) *$|((${WEEKDAY})\\P{L}*)?(${MONTH})\\P{L}*\\d)`, "iu");

/**
 * A spreadsheet takes a cell for a formula, a number, a date or a truth value even if it is quoted. All of those
 * but a few words begin with something other than a letter, and an apostrophe in front keeps them text.
 */
export const asSpreadsheetText = (text: string): string => (IS_A_VALUE.test(text) ? `'${text}` : text);

/** RFC 4180 with a heading. Names are always quoted, since some spreadsheets split at a semicolon or a space. */
export const csvOf = (rows: ReadonlyArray<Row>): string => {
  const records = rows.map(({ name, namespace, object, ...rest }) => ({
    ...rest,
    name: asSpreadsheetText(name),
    namespace: namespace && asSpreadsheetText(namespace),
    object: object && asSpreadsheetText(object),
  }));
  // Excel reads UTF-8 only after a byte order mark, which would be in the way of scripts where none is needed.
  const bom = rows.some(({ name }) => /[^ -~]/.test(name));
  return stringify(records, { columns: COLUMNS, header: true, quoted_string: true, eof: false, bom });
};
