import { Schema } from "effect";
import { Duration, matching, optional, PositiveDuration } from "./fields.ts";

const Time = matching(
  /^[0-9]{4}-[0-9]{2}-[0-9]{2}(T[0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]+)?(Z|[-+][0-9]{2}:[0-9]{2}))?$/,
  40,
  "a date or a time with its zone, such as 2027-06-30 or 2027-06-30T00:00:00Z",
);

const Tickets = Schema.Struct({
  maxLifetime: optional(PositiveDuration, "The longest life of a ticket."),
  maxRenewableLifetime: optional(Duration, "How long a ticket can be renewed. With 0s, not at all."),
  forwardable: optional(Schema.Boolean, "With false, no ticket can be handed on to a service."),
});

/** The fields of an entry that the KDC applies to logins and tickets. */
export const settingsFields = {
  expires: optional(
    Time,
    "From then on it cannot log in and nobody gets tickets for it. A date means its start in UTC. The earliest among the entries that share it applies.",
  ),
  tickets: optional(
    Tickets,
    "Limits on its tickets and on those for it. They can only lower the realm's. The strictest among the entries that share it apply.",
  ),
  okAsDelegate: optional(
    Schema.Boolean,
    "With true, clients may hand their tickets to this service. It needs a grant with allowDelegation, and true in every entry that shares it.",
  ),
};
