import js from "@eslint/js";

export default [
  js.configs.recommended,
  // tsc knows better which names exist.
  { rules: { "no-undef": "off", eqeqeq: "error", "prefer-const": "error" } },
];
