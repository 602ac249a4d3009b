// Runs `npm ci`, unless node_modules already holds what the lock file names.
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import process from "node:process";

process.chdir(import.meta.dirname);
const installed = "node_modules/.installed-lock.json";
const lock = readFileSync("package-lock.json", "utf8");
if (!existsSync(installed) || readFileSync(installed, "utf8") !== lock) {
  execFileSync("npm", ["ci", "--loglevel=error"], { stdio: ["ignore", 2, 2] });
  writeFileSync(installed, lock);
}
