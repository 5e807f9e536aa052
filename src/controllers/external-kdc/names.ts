import { commonNamesOf } from "../../servers/server.ts";

export const CLIENT_CONTAINER = "client";

/** The names of an ExternalKdc's objects. */
export const namesOf = (server: string) =>
  ({
    ...commonNamesOf(server),
    list: `${server}-principals`,
    statefulSet: `${server}-client`,
    pod: `${server}-client-0`,
  }) as const;
