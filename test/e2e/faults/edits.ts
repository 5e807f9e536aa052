import type { Random } from "../support/random.ts";
import { type Account, type Entry, type Model, type Owner, principalOf } from "./model.ts";
import { keysIn } from "./witness.ts";

/** An edit of one object, or of the principal of one of its entries. */
type Edit = (owner: Owner, entry: Entry) => Promise<unknown>;

/** Every kind of edit. An object always keeps one entry, and none asks for a principal twice. */
export function editsOf(model: Model, random: Random) {
  let serial = 0;

  const editable = () => [...model.owners].filter(({ deletionPolicy }) => !deletionPolicy);
  const shareable = () => model.accounts.filter(({ retained }) => !retained);

  async function choosePassword(account: Account, kind: string): Promise<void> {
    account.password = kind === "random" ? undefined : random.word();
    account.from = kind === "referenced" ? `password-${++serial}` : undefined;
    account.wasStatic ||= kind !== "random";
    await model.savePassword(account);
  }

  async function newAccount(): Promise<Account> {
    const account = { name: `user${++serial}`, published: random.below(4) === 0, causes: 0 };
    await choosePassword(account, random.pick(["random", "random", "random", "inline", "referenced"]));
    model.accounts.push(account);
    return account;
  }

  const secretOf = (owner: Owner) => `${owner.name}-${random.pick(["a", "b", "c"])}`;
  const keytab = () => random.pick(["krb5.keytab", "app.keytab", "more.keytab"]);

  function add(owner: Owner, account: Account): Promise<void> {
    if (!owner.entries.some((entry) => entry.account === account)) {
      owner.entries.push({ account, keytab: keytab(), secret: secretOf(owner) });
    }
    return model.save(owner);
  }

  async function remove(owner: Owner, entry: Entry): Promise<void> {
    owner.entries = owner.entries.filter((other) => other !== entry);
    return owner.entries.length > 0 ? model.save(owner) : add(owner, await newAccount());
  }

  function newOwner(): Owner {
    const server = random.pick(["east", "east", "west"] as const);
    return { name: `app${++serial}`, server, entries: [], template: {}, suspend: false, requests: {} };
  }

  async function create(): Promise<void> {
    const owner = newOwner();
    model.owners.add(owner);
    const shares = shareable().length > 0 && random.below(4) === 0;
    await add(owner, shares ? random.pick(shareable()) : await newAccount());
  }

  function createRetaining(): Promise<void> {
    const account = { name: `user${++serial}`, published: false, retained: true, causes: 0 };
    const owner = { ...newOwner(), deletionPolicy: "Retain" } as const;
    model.accounts.push(account);
    model.owners.add(owner);
    return add(owner, account);
  }

  /** Only an object that has been served has anything to retain. */
  async function deleteRetaining(): Promise<void> {
    for (const owner of model.owners) {
      if (!owner.deletionPolicy || !(await model.namespace.get("Principals", owner.name)).status?.processed)
        continue;
      model.owners.delete(owner);
      model.retained.add(owner);
      await model.namespace.remove("Principals", owner.name);
      return;
    }
  }

  const change = (owner: Owner, fields: Partial<Owner>) => model.save(Object.assign(owner, fields));
  const ask = (kind: string) => (owner: Owner) =>
    change(owner, { requests: { ...owner.requests, [kind]: `request-${++serial}` } });

  async function rekey(owner: Owner): Promise<void> {
    const secrets = await model.namespace.list("Secret", "app=krb");
    const keys = secrets.flatMap(keysIn);
    await ask("rekey")(owner);
    // A request that the operator finds on its first look at an object does not act.
    if (!owner.stored?.status) return;
    for (const entry of owner.entries.filter(({ account }) => !account.wasStatic)) {
      entry.leaked = keys.filter((key) => key.principal === principalOf(owner, entry)).map(({ hex }) => hex);
    }
  }

  function changeServer(owner: Owner): Promise<void> {
    // An open rekey now goes to the other realm.
    for (const entry of owner.entries) entry.leaked = [];
    return change(owner, { server: owner.server === "east" ? "west" : "east" });
  }

  const edits: Record<string, Edit> = {
    "add an entry": async (owner) => add(owner, await newAccount()),
    "share a principal, or ask for a revoked one": (owner) => add(owner, random.pick(shareable())),
    "remove an entry": remove,
    async "move an entry to another object"(owner, entry) {
      await remove(owner, entry);
      await add(random.pick(editable()), entry.account);
    },
    async "change a password"(_, { account }) {
      account.causes++;
      const kinds = account.password ? ["random", "inline", "referenced"] : ["inline", "referenced"];
      await choosePassword(account, random.pick(kinds));
      await model.saveSharers(account);
    },
    async "change a password in its Secret"() {
      const referenced = model.accounts.filter(({ from }) => from);
      if (referenced.length === 0) return;
      const account = random.pick(referenced);
      account.causes++;
      account.password = random.word();
      await model.savePassword(account);
    },
    async "change a Secret's type"(_, { account }) {
      account.published = !account.published;
      // A random key has no password to publish, so it must make way for one that has.
      if (account.published && !account.password) account.causes++;
      await model.saveSharers(account);
    },
    "change a keytab's key": (owner, entry) => ((entry.keytab = keytab()), model.save(owner)),
    "change a Secret's name": (owner, entry) => ((entry.secret = secretOf(owner)), model.save(owner)),
    "change the template": (owner) => change(owner, { template: { labels: { edit: `${++serial}` } } }),
    "change the server": changeServer,
    "suspend or resume": (owner) =>
      random.below(2) === 0
        ? change(owner, { suspend: true })
        : change([...model.owners].find(({ suspend }) => suspend) ?? owner, { suspend: false }),
    "create an object with Retain": createRetaining,
    "delete an object with Retain": deleteRetaining,
    rotate: ask("rotate"),
    rekey,
    "delete a Secret": (_, entry) => model.namespace.remove("Secret", entry.secret),
    async "delete an object, and create another"(owner) {
      model.owners.delete(owner);
      await model.namespace.remove("Principals", owner.name);
      await create();
    },
  };

  /** Makes `count` edits, every kind in turn, and yields after each. */
  async function* history(count: number): AsyncGenerator<string> {
    for (let deck: string[] = [], left = count; left > 0; left--) {
      if (deck.length === 0) deck = random.shuffled(Object.keys(edits));
      const kind = deck.pop()!;
      const owner = random.pick(editable());
      await edits[kind]!(owner, random.pick(owner.entries));
      yield kind;
    }
  }

  return { create, createRetaining, history };
}
