// The server as a library: crates/porthole/examples/host.rs, which knows its viewers by a cookie.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { useBrowser } from "../support/app.js";
import { installPackage, scratchFolder } from "../support/package.js";
import { BINARY, end } from "../support/porthole.js";

const open = useBrowser();
const folder = scratchFolder();
installPackage(folder);

test("a Rust host mounts the router under a path, and its own sign-in is the fence", async (t) => {
  const program = join(dirname(BINARY), "examples/host");
  const host = spawn(program, [join(folder, "node_modules/porthole")], { stdio: ["ignore", "pipe", "inherit"] });
  t.after(() => end(host, "SIGKILL"));
  const { origin } = new URL(`${await once(host.stdout, "data")}`);

  let page;
  for (const user of ["alice", "bob"]) {
    ({ page } = await open(t, `${origin}/users/${user}`));
    await page.getByRole("log").getByText(`Hello, ${user}`).waitFor();
    await page.getByRole("button", { name: "1 activity" }).waitFor();
  }
  const [download] = await Promise.all([page.waitForEvent("download"), page.getByRole("button", { name: "Download" }).click()]);
  assert.equal(readFileSync(await download.path(), "utf8"), "Hello, bob\n");
  const status = async (id) => (await page.request.get(`${origin}/porthole/api/activities/${id}`)).status();
  assert.deepEqual([await status("task-1"), await status("task-2")], [404, 200]);

  await page.context().clearCookies();
  await page.evaluate(() => void (document.querySelector("porthole-provider").token = "none"));
  await page.getByText("Porthole cannot connect: please sign in").waitFor();
});
