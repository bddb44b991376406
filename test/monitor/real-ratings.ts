// How often real models gave each combination of severities to one real vulnerability, in parts of 10,000. The figures
// are derived from the scan results in RealVuln version 1 (github.com/kolega-ai/Real-Vuln-Benchmark, commit cf263ea;
// MIT, © 2025 Kolega), whose authors labelled the vulnerabilities. A miss counts as low, every vulnerability that all
// of a table's models were run on has equal weight, and so has each of a model's runs.
//
// An index, written in base 3, has one digit for each model: 0 for low, 1 for medium, 2 for high. The models are
// gpt-5.5-agentic, glm-5.1-agentic and kimi-k2.6-agentic, and then the one that the table is named for.

/** 631 vulnerabilities. */
export const HEALTHY = [
  3456, 307, 118, 508, 185, 26, 194, 61, 149, 386, 308, 10, 292, 981, 41, 80, 136, 52, 202, 29, 80, 80, 41, 99, 269,
  148, 1763,
];

/** 510 vulnerabilities. */
export const GROK_3_AGENTIC = [
  3207, 89, 26, 365, 0, 1, 126, 1, 13, 471, 52, 39, 170, 15, 1, 32, 1, 0, 175, 3, 24, 61, 4, 4, 130, 0, 37, 354, 3, 11,
  349, 7, 0, 7, 1, 1, 214, 70, 24, 761, 218, 33, 34, 9, 1, 46, 2, 33, 113, 2, 11, 29, 0, 20, 147, 0, 4, 15, 0, 0, 66, 1,
  12, 60, 8, 6, 24, 0, 0, 24, 9, 20, 174, 10, 92, 72, 0, 65, 870, 13, 909,
];

/** 560 vulnerabilities. */
export const CLAUDE_HAIKU_4_5 = [
  3158, 114, 165, 323, 11, 7, 120, 4, 6, 365, 49, 103, 132, 17, 22, 18, 4, 7, 121, 15, 51, 49, 2, 14, 105, 14, 28, 321,
  15, 34, 312, 11, 15, 8, 2, 1, 164, 32, 72, 495, 152, 369, 14, 7, 25, 29, 3, 26, 28, 1, 108, 7, 0, 25, 160, 22, 17, 25,
  3, 0, 64, 0, 17, 47, 12, 21, 22, 8, 3, 53, 8, 33, 131, 1, 69, 117, 0, 26, 994, 0, 850,
];
