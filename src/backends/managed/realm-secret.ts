import type { Redacted } from "effect";
import type { KrbServer } from "../../api/krb-server.ts";
import type { Secret } from "../../kube/kind.ts";
import { realmSecretFor } from "../../servers/realm-secret.ts";
import { KRB_SERVER } from "../../servers/server.ts";

export const newRealmSecret = (server: KrbServer, seed: Redacted.Redacted<Buffer>): Secret =>
  realmSecretFor(KRB_SERVER, server, seed);
