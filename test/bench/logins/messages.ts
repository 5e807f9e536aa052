import { randomInt } from "node:crypto";
import { CHECKSUM_TYPE, cipher, KEY_TYPE } from "./cipher.ts";
import * as der from "./der.ts";

// The numbers are those of RFC 4120.
const [AS_REQ, AS_REP, TGS_REQ, TGS_REP, AP_REQ, KRB_ERROR, AUTHENTICATOR] = [10, 11, 12, 13, 14, 30, 2];
const [PA_TGS_REQ, PA_ENC_TIMESTAMP] = [1, 2];
const USAGE = { timestamp: 1, asReply: 3, bodyChecksum: 6, authenticator: 7, tgsReply: 8 };
const PREAUTH_REQUIRED = 25;
const VERSION = der.integer(5);

export interface Exchange {
  readonly request: Buffer;
  /** The first byte of the right reply. */
  readonly replyTag: number;
  /** Throws unless this is the right reply to this very request. */
  readonly check: (reply: Buffer) => unknown;
}

const name = (principal: string) =>
  der.fields({ 0: der.integer(1), 1: der.sequence(...principal.split("/").map(der.text)) });
const encrypted = (bytes: Buffer) => der.fields({ 0: der.integer(KEY_TYPE), 2: der.octets(bytes) });
const padata = (type: number, value: Buffer) =>
  der.sequence(der.fields({ 1: der.integer(type), 2: der.octets(value) }));
const request = (type: number, body: Buffer, padata?: Buffer) =>
  der.application(type, der.fields({ 1: VERSION, 2: der.integer(type), 3: padata, 4: body }));

const errorOf = (reply: Buffer) =>
  reply[0] === 0x60 + KRB_ERROR ? der.integerOf(der.field(reply, 6)) : undefined;

/** An exchange whose `check` gives the reply's decrypted part. */
const granted = (request: Buffer, type: number, key: ReturnType<typeof cipher>, nonce: number) => ({
  request,
  replyTag: 0x60 + type,
  check(reply: Buffer) {
    if (reply[0] !== 0x60 + type) throw new Error(`the KDC answered with the error ${errorOf(reply)}`);
    const part = key.decrypt(der.contentOf(der.field(der.field(reply, 6), 2)));
    if (der.integerOf(der.field(part, 2)) !== nonce) throw new Error("a reply has another request's nonce");
    return part;
  },
});

/** One client's requests. Each has a nonce of its own, so the KDC's lookaside cache can answer none. */
export function requestsOf(realm: string, client: string, key: Buffer) {
  let nonce = randomInt(2 ** 24, 2 ** 30);
  const now = der.time(new Date());
  const bodiesFor = (service: string, clientName?: Buffer) => {
    const same = {
      0: der.noFlags,
      1: clientName,
      2: der.text(realm),
      3: name(service),
      5: der.time(new Date(Date.now() + 3_600_000)),
      8: der.sequence(der.integer(KEY_TYPE)),
    };
    return () => der.fields({ ...same, 7: der.integer(++nonce) });
  };
  const loginBody = bodiesFor(`krbtgt/${realm}`, name(client));
  const timestamp = encrypted(cipher(key, USAGE.timestamp).encrypt(der.fields({ 0: now })));
  const preauth = padata(PA_ENC_TIMESTAMP, timestamp);
  const replyKey = cipher(key, USAGE.asReply);
  const login = () => granted(request(AS_REQ, loginBody(), preauth), AS_REP, replyKey, nonce);

  return {
    login,

    /** What a client sends first, before it knows that the KDC requires pre-authentication. */
    withoutPreauth: (): Exchange => ({
      request: request(AS_REQ, loginBody()),
      replyTag: 0x60 + KRB_ERROR,
      check(reply) {
        if (errorOf(reply) !== PREAUTH_REQUIRED) throw new Error("the KDC requires no pre-authentication");
      },
    }),

    /** Logs in once, and gives a function that makes a request for a ticket to the service. */
    async serviceTickets(service: string, send: (request: Buffer) => Promise<Buffer>) {
      const first = login();
      const reply = await send(first.request);
      const session = der.contentOf(der.field(der.field(first.check(reply), 0), 1));
      const [forBody, forAuthenticator, forReply] = [
        USAGE.bodyChecksum,
        USAGE.authenticator,
        USAGE.tgsReply,
      ].map((usage) => cipher(session, usage));
      const serviceBody = bodiesFor(service);
      const sender = { 0: VERSION, 1: der.text(realm), 2: name(client), 4: der.integer(0), 5: now };
      const header = { 0: VERSION, 1: der.integer(AP_REQ), 2: der.noFlags, 3: der.field(reply, 5) };
      return (): Exchange => {
        const body = serviceBody();
        const checksum = der.fields({ 0: der.integer(CHECKSUM_TYPE), 1: der.octets(forBody.checksum(body)) });
        const authenticator = der.application(AUTHENTICATOR, der.fields({ ...sender, 3: checksum }));
        const proof = der.fields({ ...header, 4: encrypted(forAuthenticator.encrypt(authenticator)) });
        const ticket = padata(PA_TGS_REQ, der.application(AP_REQ, proof));
        return granted(request(TGS_REQ, body, ticket), TGS_REP, forReply, nonce);
      };
    },
  };
}
