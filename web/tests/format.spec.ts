import { expect, test } from "@playwright/test";

import { csvText } from "../src/frame/csv";
import * as format from "../src/frame/format";

const CASES: [string, string][] = [
  [format.bytes(null), "–"],
  [format.bytes(0), "0 B"],
  [format.bytes(1000), "1.0 KiB"],
  [format.bytes(1280), "1.2 KiB"],
  [format.bytes(1792), "1.8 KiB"],
  [format.bytes(10.5 * 2 ** 20), "10 MiB"],
  [format.duration(0.0042), "4.2 ms"],
  [format.duration(59.96), "1m00s"],
  [format.duration(3599.6), "1h00m"],
  [format.duration(2 * 86400 + 3700), "2d01h"],
  [format.decimal(9.996), "10.0"],
  [format.decimal(1234567.4), "1,234,567"],
  [format.compact(999_999), "1M"],
  [format.compact(0.25), "0.25"],
  [format.compact(0), "0"],
  [format.energy(0), "0.00 J"],
  [format.signal(11), "SIGSEGV"],
  [format.signal(24), "SIGXCPU"],
  [format.signal(31), "SIGSYS"],
  [format.signal(16), "signal 16"],
  [format.command(["echo", "", "it's", "a=é"]), "echo '' 'it'\\''s' a=é"],
  [format.nodes(["n08", "n09", "n10", "n12", "gpu1", "login", "login2"]), "n[08-10,12],gpu1,login,login2"],
];

test("figures are written by the command line's rules", () => {
  expect(CASES.map(([written]) => written)).toEqual(CASES.map(([, expected]) => expected));
});

test("CSV has nothing that a spreadsheet would run, and keeps numbers", () => {
  const rows = [
    ["=1+1", "  @x", "\tx", "-1", -1],
    ['a"b', "a;b", "a\nb", null, NaN],
  ];
  expect(csvText(rows)).toBe(`'=1+1,'  @x,"'\tx",'-1,-1\r\n"a""b","a;b","a\nb",,\r\n`);
});
