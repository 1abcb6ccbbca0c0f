/** As in src/insight/finding.h. A test holds them to the command line's. */
export const FAILURE_CODES = [
  "out-of-memory",
  "timeout",
  "crash",
  "illegal-instruction",
  "command-not-found",
  "missing-library",
  "missing-package",
  "bad-interpreter",
  "missing-file",
  "permission-denied",
  "disk-full",
  "hidden-failure",
  "killed",
  "node-failure",
  "hung-mount",
  "unexplained",
  "ignored-directive",
];

export const FINDING_CODES = [
  ...FAILURE_CODES,
  "request-changed",
  "idle-cpus",
  "idle-nodes",
  "idle-gpu",
  "oversubscribed",
  "imbalanced",
  "excess-memory",
  "excess-time",
  "small-io",
  "metadata-storm",
];
