// Porthole away from its checkout. `./x package --verify` adds the binary that Cargo installs from git.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { useBrowser } from "../support/app.js";
import { packed, scratchFolder } from "../support/package.js";
import { Porthole } from "../support/porthole.js";

const open = useBrowser();
const folder = scratchFolder();
execFileSync("tar", ["-xzf", packed(".tar.gz"), "--strip-components=1", "-C", folder]);
process.chdir(folder);

for (const binary of [join(folder, "porthole"), process.env.PORTHOLE_INSTALLED].filter(Boolean)) {
  test(`the binary ${binary.startsWith(folder) ? "in the archive" : "from git"} serves the page and streams a command`, async (t) => {
    const porthole = await Object.assign(new Porthole(), { binary }).start();
    t.after(() => porthole.stop());
    const job = porthole.run("--label", "installed", "--", "cat");
    const { page } = await open(t, porthole.link(`?open=${(await porthole.row("installed")).key}`));
    job.stdin.write("while it runs\n");
    await page.getByRole("log").getByText("while it runs").waitFor();
    const tag = await page.evaluate(async () => (await import("/porthole.js"), typeof customElements.get("porthole-card")));
    assert.equal(tag, "function");
  });
}

test("the archive has completions for each shell, and the npm package has the binary's version", () => {
  for (const name of ["porthole.bash", "_porthole", "porthole.fish"]) {
    assert.match(readFileSync(join(folder, "completions", name), "utf8"), /allow-origin/);
  }
  const version = execFileSync(join(folder, "porthole"), ["--version"], { encoding: "utf8" }).trim();
  assert.ok(packed(".tgz").endsWith(`${version.replace(" ", "-")}.tgz`));
});
