import { setImmediate, setTimeout } from "node:timers/promises";
import { Effect, Layer, Mailbox, Stream, TestClock } from "effect";
import { refused } from "../../../src/kube/errors.ts";
import { Kube } from "../../../src/kube/kube.ts";
import { keyOf } from "../../../src/kube/object.ts";
import { labelMatcher } from "../../../src/runtime/selector.ts";

export const apiError = (code, reason = "Refused", verb = "list") =>
  refused({ verb, resource: "things" }, { code, reason, message: reason });

/**
 * Lets fibers run until they wait, without moving the test clock. It counts turns of the event loop
 * instead of time, so that they get as far on a busy machine as on an idle one.
 */
export const settle = Effect.promise(async () => {
  for (let round = 0; round < 3; round++) {
    await setTimeout();
    for (let turn = 0; turn < 20; turn++) await setImmediate();
  }
});

export const advance = (duration) => Effect.all([settle, TestClock.adjust(duration), settle]);

const merge = (base, patch) => {
  if (typeof patch !== "object" || Array.isArray(patch)) return patch;
  const merged = { ...base };
  for (const [field, value] of Object.entries(patch)) {
    if (value === null) delete merged[field];
    else merged[field] = merge(base?.[field], value);
  }
  return merged;
};

/** One kind's storage, with the faults and the timing that a real API server cannot be told to have. */
export class FakeApi {
  objects = new Map();
  history = [];
  calls = [];
  watches = new Set<any>();
  /** Runs before each call. It may fail or wait. */
  before = (_verb, _argument): any => Effect.void;
  /** Runs between a call's effect and its answer. */
  after = (_verb): any => Effect.void;

  count = (verb) => this.calls.filter((call) => call.verb === verb).length;

  #record(type, object) {
    const stored = merge(object, { metadata: { resourceVersion: String(this.history.length + 1) } });
    if (type === "DELETED") this.objects.delete(keyOf(stored.metadata));
    else this.objects.set(keyOf(stored.metadata), stored);
    this.history.push({ type, object: stored });
    for (const watch of this.watches) watch.send({ type, object: stored });
    return stored;
  }

  put(name, fields = {}, namespace = "a") {
    const present = this.objects.get(`${namespace}/${name}`);
    const base = present ?? { metadata: { name, namespace, uid: `uid-${this.history.length}` } };
    const object = merge(base, fields);
    const finalized = object.metadata.deletionTimestamp && !object.metadata.finalizers?.length;
    return this.#record(finalized ? "DELETED" : present ? "MODIFIED" : "ADDED", object);
  }

  remove = (name, namespace = "a") => void this.#record("DELETED", this.objects.get(`${namespace}/${name}`));

  /** The open watches stay open, and say nothing more. */
  silence = () => this.watches.clear();

  endWatches(error?) {
    for (const { mailbox } of this.watches) Effect.runSync(error ? mailbox.fail(error) : mailbox.end);
    this.watches.clear();
  }

  #call = (verb, argument, act) =>
    Effect.gen(this, function* () {
      this.calls.push({ verb, argument });
      yield* this.before(verb, argument);
      const answer = act();
      yield* this.after(verb);
      return answer?._tag === "KubeError" ? yield* answer : answer;
    });

  #write = (verb, { name, namespace }, body) =>
    this.#call(verb, body, () => {
      const present = this.objects.get(`${namespace}/${name}`);
      const expected = body.metadata?.resourceVersion;
      if (verb === "create" && present) return apiError(409, "AlreadyExists", verb);
      if (verb !== "create" && !present) return apiError(404, "NotFound", verb);
      if (expected && expected !== present.metadata.resourceVersion) return apiError(409, "Conflict", verb);
      return this.put(name, body, namespace);
    });

  #selects = ({ namespace, labelSelector }, { metadata }) =>
    (!namespace || metadata.namespace === namespace) && labelMatcher(labelSelector)(metadata.labels);

  layer = Layer.succeed(Kube, {
    get: (_, ref) => this.#call("get", ref, () => this.objects.get(keyOf(ref))),
    create: (_, object) => this.#write("create", object.metadata, object),
    replace: (_, object) => this.#write("update", object.metadata, object),
    patch: (_, ref, patch) => this.#write("patch", ref, patch),
    patchStatus: (_, ref, patch) => this.#write("patch", ref, patch),
    delete: (_, ref) => this.#call("delete", ref, () => this.remove(ref.name, ref.namespace)),
    pages: (_, selection) =>
      this.#call("list", selection, () => ({
        resourceVersion: String(this.history.length),
        items: [...this.objects.values()]
          .filter((object) => this.#selects(selection, object))
          .map((object) => (selection.metadataOnly ? { metadata: object.metadata } : object)),
      })),
    watch: (_, selection) =>
      Effect.gen(this, function* () {
        const mailbox = yield* Mailbox.make();
        const send = (event) => this.#selects(selection, event.object) && mailbox.unsafeOffer(event);
        const watch = { mailbox, send };
        yield* this.#call("watch", selection, () => {
          this.history.slice(Number(selection.resourceVersion)).forEach(send);
          this.watches.add(watch);
        });
        yield* Effect.addFinalizer(() => Effect.sync(() => this.watches.delete(watch)));
        return Mailbox.toStream(mailbox);
      }).pipe(Stream.unwrapScoped),
  } as any);
}

/** A test body that gets a new fake as its `Kube`. */
export const withApi = (body) => () => {
  const api = new FakeApi();
  return Effect.gen(() => body(api)).pipe(Effect.scoped, Effect.provide(api.layer)) as any;
};

/** Runs a stream in the background, and gives the array that it fills. */
export const collect = (stream) =>
  Effect.gen(function* () {
    const items = [];
    yield* Effect.forkScoped(Stream.runForEach(stream, (item) => Effect.sync(() => items.push(item))));
    yield* settle;
    return items;
  });
