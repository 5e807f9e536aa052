import { defineConfig, type Plugin } from "rolldown";
import license from "rollup-plugin-license";

/**
 * Writes the licence and notice of each package that has code in the bundle. A package that names no licence,
 * or lacks the text of it, fails the build.
 */
export const thirdPartyNotices = (file: string): Plugin =>
  license({
    thirdParty: {
      includePrivate: true,
      multipleVersions: true,
      allow: {
        test: ({ license, licenseText }) => Boolean(license && license !== "UNLICENSED" && licenseText),
        failOnUnlicensed: true,
        failOnViolation: true,
      },
      output: file,
    },
  }) as Plugin;

// Two folders deep, like every source file, so `../../templates` resolves from both.
export default defineConfig({
  input: "src/cli/main.ts",
  platform: "node",
  plugins: [thirdPartyNotices("dist/THIRD-PARTY-NOTICES.txt")],
  output: {
    file: "dist/bin/krb-operator.js",
    codeSplitting: false,
    minify: {
      // A stack trace takes its function names from the bundle, and its files and lines from the source map.
      compress: { keepNames: { function: true, class: true } },
      mangle: { keepNames: true },
      // V8 keeps the source in memory, with two bytes for every character if one of them needs that.
      codegen: { asciiOnly: true },
    },
    sourcemap: true,
    sourcemapFileNames: "krb-operator.js.map",
    sourcemapExcludeSources: true,
  },
});
