import { Effect } from "effect";
import { RESET_ANNOTATION } from "../../api/names.ts";
import { Principalss } from "../../api/principals.ts";
import { formatResets, resetsOf, resetToken } from "../../api/resets.ts";
import { unverifiedRecordOf } from "../../controllers/principals/secrets/record.ts";
import type { KubeError } from "../../kube/errors.ts";
import { Secret } from "../../kube/kind.ts";
import { Kube } from "../../kube/kube.ts";
import { keyOf } from "../../kube/object.ts";
import { CommandError, notFound } from "../errors.ts";
import type { Person } from "./person.ts";

type Request<A> = Effect.Effect<A, KubeError | CommandError, Kube>;

/** Edits the annotation on condition that the object is unchanged, so that others' requests stay. */
const editResets = (
  { object: { metadata } }: Person,
  edit: (resets: Map<string, string>) => void,
): Request<void> =>
  Effect.gen(function* () {
    const kube = yield* Kube;
    const object = yield* kube.get(Principalss, metadata);
    if (!object) return yield* notFound("Principals", metadata);
    const resets = new Map(resetsOf(object));
    edit(resets);
    const annotations = { [RESET_ANNOTATION]: formatResets(resets) || null };
    const { resourceVersion } = object.metadata;
    return yield* kube.patch(Principalss, metadata, { metadata: { resourceVersion, annotations } });
  }).pipe(
    Effect.retry({ while: (error) => error._tag === "KubeError" && error.status === 409, times: 20 }),
    Effect.asVoid,
  );

/** The person as their Secret's record has them. Only the Secret's metadata is fetched. */
const recordedOf = Effect.fnUntraced(function* ({ name, object, secret }: Person) {
  const selection = {
    namespace: object.metadata.namespace,
    fieldSelector: `metadata.name=${secret}`,
    metadataOnly: true,
  };
  const [stored] = yield* (yield* Kube).list(Secret, selection);
  const record = stored && unverifiedRecordOf(stored);
  const recorded = record?.principals.find((one) => one.name === name);
  return record && recorded && { ...recorded, realm: record.realm };
});

export const sendReset = (person: Person, text: string): Request<void> =>
  Effect.gen(function* () {
    const { name, realm, object, secret } = person;
    const recorded = yield* recordedOf(person);
    const title = `Secret ${keyOf({ namespace: object.metadata.namespace, name: secret })}`;
    if (!recorded)
      return yield* new CommandError(
        `${title} has no password of ${name} yet. Wait until its Principals is Ready.`,
      );
    if (realm !== undefined && realm !== recorded.realm)
      return yield* new CommandError(
        `${title} has ${name} of the realm ${recorded.realm}, and not of ${realm}.`,
      );
    return yield* editResets(person, (resets) => resets.set(name, text));
  });

/** Waits until the Secret has the new password, withdraws the request, and returns the password's key in the Secret. */
export const awaitReset = (person: Person, text: string): Request<string> => {
  const { name } = person;
  const token = resetToken(name, text);
  return Effect.gen(function* () {
    for (;;) {
      const { life, passwords: [key] = [] } = (yield* recordedOf(person)) ?? {};
      if (key !== undefined && life?.handled?.includes(token)) return key;
      yield* Effect.sleep("200 millis");
    }
  }).pipe(Effect.tap(() => editResets(person, (resets) => resets.get(name) === text && resets.delete(name))));
};
