import type { NodeContext } from "@effect/platform-node/NodeContext";
import { type Effect, Either } from "effect";
import type { Flags, FlagValues } from "./flags.ts";

export type Words = ReadonlyArray<string>;
type Args<A> = (words: Words, flags: Readonly<Record<string, unknown>>) => Either.Either<A, string>;
type Run<Options> = (options: Options) => Effect.Effect<void, { readonly message: string }, NodeContext>;

/** The one description of a command, from which parsing, help and shell completion all come. */
interface Definition<F extends Flags, A> {
  readonly name: string;
  readonly summary: string;
  /** The usage line and the examples leave out the program's and the command's name. */
  readonly usage: string;
  readonly examples: ReadonlyArray<string>;
  readonly flags: F;
  /** Turns the words that are not flags into further options. */
  readonly args: Args<A>;
}

export type Command = Definition<Flags, object> & { readonly run: Run<object> };

export const defineCommand = <F extends Flags, A extends object>(
  definition: Definition<F, A>,
  run: Run<FlagValues<F> & A>,
): Command => ({ ...definition, run: run as Run<object> });

export const atMost = (count: number, words: Words): Either.Either<Words, string> =>
  words.length > count ? Either.left(`Unexpected argument "${words[count]}".`) : Either.right(words);

/** Requires the name of exactly one object. `label` stands for it in the error. */
export const oneName =
  (label: string) =>
  (words: Words): Either.Either<{ name: string }, string> =>
    Either.flatMap(atMost(1, words), ([name]) =>
      name === undefined ? Either.left(`Missing argument <${label}>.`) : Either.right({ name }),
    );
