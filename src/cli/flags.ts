import { Either } from "effect";

/** Gives a flag's value, or else what was expected in its place, such as "a port". */
export type Parser<A> = (text: string) => Either.Either<A, string>;

/** A flag's text, and where it came from: `-n`, `--namespace` or an environment variable. */
export type FlagInput = { readonly source: string; readonly text: string };

export interface Flag<A = unknown> {
  readonly name: string;
  readonly short?: string;
  /** Stands for the value in the help. A switch has an empty one, or `BOOLEAN`. */
  readonly placeholder: string;
  readonly help: string;
  /** The environment variable that is read when the flag is not given. */
  readonly variable?: string;
  /** Takes one input for each time that the flag was given. */
  readonly read: (inputs: ReadonlyArray<FlagInput>) => Either.Either<A, string>;
}

type Names = readonly [name: string, short?: string];
export type Flags = Readonly<Record<string, Flag>>;
export type FlagValues<F extends Flags> = { readonly [K in keyof F]: F[K] extends Flag<infer A> ? A : never };

/** The placeholder of a switch whose value may also be the next word, as in `--leader-elect false`. */
export const BOOLEAN = "true|false";

export const isSwitch = ({ placeholder }: Flag): boolean => placeholder === "" || placeholder === BOOLEAN;

export const oneOf =
  <const A extends string>(choices: ReadonlyArray<A>): Parser<A> =>
  (text) =>
    choices.includes(text as A) ? Either.right(text as A) : Either.left(`one of ${choices.join(", ")}`);

export const boolean: Parser<boolean> = (text) =>
  text === "true" || text === "false" ? Either.right(text === "true") : Either.left("true or false");

export const unlessEmpty =
  <A>(parse: Parser<A>): Parser<A | undefined> =>
  (text) =>
    text === "" ? Either.right(undefined) : parse(text);

/** As in kubectl, the last use of a flag counts. `absent` is the result if there is none. */
export const flag = <A>(
  [name, short]: Names,
  placeholder: string,
  help: string,
  parse: Parser<A>,
  absent = parse(""),
): Flag<A> => {
  const readOne = ({ source, text }: FlagInput) =>
    Either.mapLeft(parse(text), (expected) => `${source} must be ${expected}, not "${text}".`);
  return { name, short, placeholder, help, read: (inputs) => inputs.map(readOne).at(-1) ?? absent };
};

export const switchFlag = (names: Names, help: string): Flag<boolean> =>
  flag(names, "", help, boolean, Either.right(false));

export const optionalFlag = (names: Names, placeholder: string, help: string): Flag<string | undefined> =>
  flag(names, placeholder, help, unlessEmpty(Either.right));

export const requiredFlag = (names: Names, placeholder: string, help: string): Flag<string> =>
  flag(names, placeholder, help, Either.right, Either.left(`The flag --${names[0]} is required.`));

/** Empty values are dropped, as for an optional flag. The rest are trimmed, since keys are pasted or read from files. */
export const repeatedFlag = (names: Names, placeholder: string, help: string): Flag<Array<string>> => ({
  ...optionalFlag(names, placeholder, help),
  read: (inputs) => Either.right(inputs.flatMap(({ text }) => (text ? text.trim() : []))),
});

/** Takes several values, with commas between or by being repeated. */
export const listFlag = <A>(
  names: Names,
  placeholder: string,
  help: string,
  parse: Parser<A>,
): Flag<Array<A>> => {
  const one = flag(names, placeholder, help, parse);
  const split = ({ source, text }: FlagInput) =>
    text.split(",").map((part) => ({ source, text: part.trim() }));
  return { ...one, read: (inputs) => Either.all(inputs.flatMap(split).map((input) => one.read([input]))) };
};
