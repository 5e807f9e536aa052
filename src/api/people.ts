import { Schema } from "effect";
import { admission } from "../runtime/crd.ts";
import {
  between,
  defaulted,
  Duration,
  keyedBy,
  listOf,
  matching,
  optional,
  PositiveDuration,
  required,
} from "./fields.ts";

export const People = Schema.Struct({
  minLength: defaulted(between(1, 128), 12, "The fewest bytes in a password."),
  minClasses: defaulted(
    between(1, 5),
    1,
    "How many of lower case, upper case, digits, punctuation and other characters a password must have.",
  ),
  history: defaulted(
    between(1, 24),
    5,
    "How many passwords cannot be chosen again, the present one included.",
  ),
  maxAge: optional(
    PositiveDuration,
    "How long a password lasts before it must be changed. Without it, for good.",
  ),
  lockout: defaulted(
    Schema.Struct({
      failures: defaulted(between(0, 1000), 10, "The wrong passwords in a row that lock. 0 never locks."),
      duration: defaulted(
        Duration,
        "10m",
        "How long a lockout lasts, and how long a wrong password counts. With 0s, until a reset.",
      ),
    }),
    {},
    "Stops a person's logins after wrong passwords. Each KDC counts alone.",
  ),
  mustChangeFirstPassword: defaulted(
    Schema.Boolean,
    true,
    "Whether a password that the operator published is good only for choosing another.",
  ),
});
export type People = typeof People.Type;

const Admin = Schema.Struct({
  principal: required(
    matching(/^[-._:$+/A-Za-z0-9]+$/, 255, "a name without a realm or a *, such as helpdesk/admin"),
    "Its name. Only this namespace can claim it.",
  ),
  may: required(
    listOf(Schema.Literal("Read", "ResetPasswords"), 2).pipe(admission({ minItems: 1 })),
    "Read lists and shows principals, without keys. ResetPasswords sets the passwords of initial principals that are not admins.",
  ),
});
export type Admin = typeof Admin.Type;

export const Admins = listOf(Admin, 16).pipe(keyedBy("principal"));
