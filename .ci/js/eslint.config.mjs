import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["**/.venv/"] }, // of the Python adapters
  js.configs.recommended,
  { rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" } },
  { files: ["docs/**"], languageOptions: { globals: globals.node } },
  { files: ["race_harness/**/*worker.js"], languageOptions: { globals: globals.worker } },
  {
    files: ["race_harness/**"],
    ignores: ["**/*worker.js"],
    languageOptions: { globals: globals.browser },
    rules: {
      // What a lock sent must stay text.
      "no-restricted-properties": ["error", ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property }))],
    },
  },
];
