import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import process from "node:process";

const folders = (process.env.PATH ?? "").split(delimiter);
const executablePath = folders.map((folder) => join(folder, "chromium")).find(existsSync);
if (!executablePath) throw new Error("chromium is not on PATH (install Debian's package chromium)");

export const launchOptions = { executablePath, args: ["--disable-gpu", "--disable-quic"] };
