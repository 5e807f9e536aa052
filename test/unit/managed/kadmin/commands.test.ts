import { Either, FastCheck as fc } from "effect";
import { expect, it } from "vitest";
import { commandLine } from "../../../../src/backends/pod/command.ts";

const seeded = { seed: 8191, numRuns: 1000 };

/** Splits a line as kadmin does: blanks part words, quotes group, and a doubled quote within is one quote. */
const split = (line: string): string[] => {
  const words = [];
  let word;
  let quoted = false;
  for (let at = 0; at < line.length; at++) {
    const character = line[at];
    if (character === '"' && quoted && line[at + 1] === '"') word += line[at++];
    else if (character === '"') [quoted, word] = [!quoted, word ?? ""];
    else if (quoted || !" \t".includes(character)) word = (word ?? "") + character;
    else if (word !== undefined) [words[words.length], word] = [word, undefined];
  }
  if (quoted) throw new Error("unbalanced quotes");
  return word === undefined ? words : [...words, word];
};

const piece = fc.oneof(fc.constantFrom('"', '""', " ", "\\", "!", "'", "$(x)", ";"), fc.fullUnicode());
const word = fc.array(piece, { maxLength: 8 }).map((pieces) => pieces.join("").replace(/\p{Cc}/gu, ""));

it("gives kadmin exactly the words that it was given", () => {
  const property = (words) => {
    const line = Either.getOrThrow(commandLine({ verb: "setstr", words }));
    expect(split(line)).toEqual(["setstr", ...words]);
  };
  fc.assert(fc.property(fc.array(word, { maxLength: 4 }), property), seeded);
});

it("refuses a word that could start another line", () => {
  const control = fc.constantFrom("\n", "\r", "\0", "\t", "\x7f");
  const property = (a, middle, b) => {
    expect(commandLine({ verb: "setstr", words: [a + middle + b] })).toEqual(
      Either.left("has a control character"),
    );
  };
  fc.assert(fc.property(word, control, word, property), seeded);
});

it("counts the length of a line in bytes, after quoting", () => {
  const refusal = (text: string) =>
    Either.getOrUndefined(Either.flip(commandLine({ verb: "x", words: [text] })));
  const tooLong = expect.stringMatching(/^is longer than \d+ bytes$/);
  expect(["x", '"', "é"].map((character) => refusal(character.repeat(4100)))).toEqual([
    undefined,
    tooLong,
    tooLong,
  ]);
});
