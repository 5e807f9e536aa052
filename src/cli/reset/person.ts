import { Either } from "effect";
import type { StoredPrincipals } from "../../api/principals.ts";
import { secretNameOf } from "../../controllers/principals/spec/plan.ts";
import { keyOf } from "../../kube/object.ts";
import { CommandError, scopeOf } from "../errors.ts";
import { readinessOf, serverOf, specOf } from "../status/report.ts";

/** A person's entry, and the Secret that it publishes their first password in. */
export interface Person {
  /** Without the realm, which only the Secret's record can confirm. */
  readonly name: string;
  readonly realm?: string;
  readonly object: StoredPrincipals;
  readonly secret: string;
}

const refuse = (message: string) => Either.left(new CommandError(message));

/** Why the operator would not act on a request to this object. */
const obstacleOf = ({ name, object }: Person): string | undefined => {
  if (readinessOf(object).suspended) return "is suspended. Set spec.suspend to false.";
  const problem = object.status?.problems?.find((one) => one.name === name);
  return problem && `does not serve ${name}: ${problem.message}`;
};

/** Of the objects that share the person, one that is served. `namespace` is where they were looked for. */
export const findPerson = (
  given: string,
  objects: ReadonlyArray<StoredPrincipals>,
  namespace: string | undefined,
): Either.Either<Person, CommandError> => {
  const [name = "", realm] = given.trim().split(/@(.*)/s);
  const entries = objects.flatMap((object) =>
    (specOf(object)?.spec.list ?? [])
      .filter((entry) => entry.name.split("@")[0] === name)
      .map((entry) => ({ name, realm, object, secret: secretNameOf(entry, object.metadata.name), entry })),
  );
  if (entries.length === 0) return refuse(`No Principals in ${scopeOf(namespace)} lists ${given}.`);
  const people = entries.filter(({ entry }) => entry.password?.type === "initial");
  if (people.length === 0)
    return refuse(
      `${name} is no person: its entry lacks password.type: initial. Use rotate --rekey, or change its password.`,
    );

  const served = people.filter((person) => !obstacleOf(person));
  if (served.length === 0)
    return refuse(`Principals ${keyOf(people[0]!.object.metadata)} ${obstacleOf(people[0]!)}`);
  if (new Set(served.map(({ object }) => serverOf(object))).size === 1) return Either.right(served[0]!);
  const keys = [...new Set(served.map(({ object }) => keyOf(object.metadata)))].join(", ");
  return refuse(`Several realms have ${name}, by way of ${keys}. Choose one with -n and --principals.`);
};
