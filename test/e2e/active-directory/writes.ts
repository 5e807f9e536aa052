import { Effect, Redacted } from "effect";
import type {
  Account,
  AccountSettings,
  AccountWrite,
  AdminClient,
} from "../../../src/backends/external/admin-client.ts";

export const PASSWORD = "A-first-password-1";

const newPassword = (password: string) => ({ password: Redacted.make(password), types: [18, 17] });

export const creation = (
  name: string,
  settings: Partial<AccountSettings> = {},
  password = PASSWORD,
): AccountWrite => ({
  _tag: "Create",
  name,
  settings: { enabled: true, service: true, mark: `the mark of ${name}`, ...settings },
  password: newPassword(password),
});

/** Single calls of a client, below the backend. */
export function callsOf(client: AdminClient) {
  const reading = async (name: string) => (await Effect.runPromise(client.read([name]))).get(name)!;
  const account = async (name: string) => ((await reading(name)) as { account: Account }).account;
  const write = async (one: AccountWrite) =>
    (await Effect.runPromise(client.write([one]))).get(one.name)!.result;
  return {
    reading,
    account,
    write,
    create: (...args: Parameters<typeof creation>) => write(creation(...args)),
    update: async (name: string, settings: Partial<AccountSettings> = {}, password?: string) => {
      const before = await account(name);
      return write({
        _tag: "Update",
        name,
        before,
        settings: { enabled: before.enabled, service: before.service, mark: before.mark!, ...settings },
        password: password === undefined ? undefined : newPassword(password),
      });
    },
  };
}

export const WRITTEN = { _tag: "Written" };
export const CONFLICT = { _tag: "Conflict" };
