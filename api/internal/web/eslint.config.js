import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["test/released"] }, // The client of the first release, as games have copied it.
  js.configs.recommended,
  {
    rules: {
      eqeqeq: "error",
      "no-eval": "error",
      "no-implied-eval": "error",
      "no-var": "error",
      "prefer-const": "error",
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
          property,
          message: "Players' text must stay text: build nodes with dom.js.",
        })),
      ],
    },
  },
  { files: ["static/app/**"], languageOptions: { globals: globals.browser } },
  // The client may use only what browsers and Node have in common.
  { files: ["static/client.js", "static/client/**"], languageOptions: { globals: globals["shared-node-browser"] } },
  { files: ["test/**"], languageOptions: { globals: globals.nodeBuiltin } },
];
