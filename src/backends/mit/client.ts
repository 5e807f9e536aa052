import type { FileSystem } from "@effect/platform/FileSystem";
import { Effect, type Scope } from "effect";
import type { RealmKeys } from "../../kerberos/realm-keys.ts";
import { type AdminClient, KdcError } from "../external/admin-client.ts";
import { wordsOf } from "./failures.ts";
import { observe } from "./read.ts";
import { openSession, type Session, type SessionOptions } from "./session.ts";
import { makeWrite } from "./write.ts";

export interface MitOptions extends SessionOptions {
  readonly keys: RealmKeys;
}

/** `getprivs` is a request to kadmind that needs no right. */
const checkAnswers = ({ run, peers }: Session) =>
  Effect.filterOrFail(
    run("inventory", [{ verb: "getprivs", words: [] }]),
    ([answer]) => answer!.startsWith("current privileges:"),
    ([answer]) => new KdcError("KdcRefused", `kadmind at ${peers.adminServer} says: ${wordsOf(answer!)}.`),
  );

/** The admin client of an MIT KDC, which is MIT's own kadmin in the ExternalKdc's pod. It tries one login. */
export const connectMit = (
  options: MitOptions,
): Effect.Effect<AdminClient, KdcError, Scope.Scope | FileSystem> =>
  Effect.map(openSession(options), (session) => ({
    address: options.mit.adminServer,
    read: (names) =>
      names.length === 0
        ? Effect.as(checkAnswers(session), new Map())
        : Effect.map(
            observe(session, options.keys, names),
            (observed) => new Map([...observed].map(([name, { reading }]) => [name, reading])),
          ),
    write: makeWrite(session, options.keys, options.mit.policy),
  }));
