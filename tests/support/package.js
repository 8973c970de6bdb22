// What `./x package` makes, unpacked outside the checkout.
import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { after } from "node:test";

const ROOT = join(import.meta.dirname, "../..");
const DIST = process.env.PORTHOLE_DIST ?? join(ROOT, "target/test-dist");

/** @param {".tgz" | ".tar.gz"} ending */
export const packed = (ending) => join(DIST, readdirSync(DIST).find((name) => name.endsWith(ending)) ?? ending);

/** A folder that lasts as long as the test file. */
export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), "porthole-installed-"));
  after(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/**
 * Installs the npm tarball into a folder.
 * @param {string} folder
 * @param {string} [example] An example to copy there first.
 */
export function installPackage(folder, example) {
  const filter = (/** @type {string} */ path) => !["node_modules", "dist"].includes(basename(path));
  if (example) cpSync(join(ROOT, "examples", example), folder, { recursive: true, filter });
  const flags = ["--no-save", "--no-audit", "--no-fund", "--prefer-offline", "--ignore-scripts", "--include=dev"];
  execFileSync("npm", ["install", "--prefix", folder, ...flags, packed(".tgz")], { cwd: folder });
}
