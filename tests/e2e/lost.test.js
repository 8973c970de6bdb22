// The page, when a producer is lost and when it comes back; and a server behind a mandatory proxy.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { createServer as createSecureServer } from "node:tls";
import { serve, useBrowser } from "../support/app.js";
import { BINARY } from "../support/porthole.js";

const open = useBrowser();

test("an unknown ending is called so, and the page joins what its producer sends after all", async (t) => {
  const porthole = await serve(t, ["--producer-grace", "200ms"]);
  const job = porthole.run("--label", "nap", "--", "cat");
  t.after(() => job.kill("SIGKILL"));
  job.stdin.write("\x1b[1mbefore\x1b[m\n");
  const { key } = await porthole.row("nap", (row) => row.outputTotal > 0);
  const { page } = await open(t, porthole.link(`?open=${key}`), { permissions: ["clipboard-read", "clipboard-write"] });
  const panel = page.getByRole("group", { name: "nap", exact: true });
  const copied = async () => {
    await panel.getByRole("button", { name: "Copy output" }).click();
    await panel.getByRole("button", { name: "Copied" }).waitFor();
    return page.evaluate(() => navigator.clipboard.readText());
  };
  await panel.getByText("before").waitFor();
  job.kill("SIGSTOP");
  await porthole.kill();
  await porthole.start();
  await panel.getByRole("status").getByText("Ending unknown").waitFor();
  await panel.getByText("more output may be missing").waitFor();
  assert.equal(await copied(), "before\n[porthole: ending unknown; more output may be missing]\n");

  job.kill("SIGCONT");
  job.stdin.end("after\n");
  await panel.getByText("exit code: 0").waitFor();
  await panel.getByText("after").waitFor();
  assert.equal(await copied(), "before\nafter\n");
  assert.equal(await page.getByText(/ending unknown/i).count(), 0);
  const [download] = await Promise.all([page.waitForEvent("download"), panel.getByRole("button", { name: "Save raw" }).click()]);
  assert.equal(await text(await download.createReadStream()), "\x1b[1mbefore\x1b[m\nafter\n");
  await page.getByRole("link", { name: "Now" }).click();
  await page.getByRole("button", { name: /output of nap, Completed/ }).waitFor();
  assert.equal(await page.getByRole("button", { name: /output of nap/ }).count(), 1);
});

test("live output goes through HTTPS_PROXY, with its credentials", async (t) => {
  const porthole = await serve(t, ["--public-url", "https://porthole.test"]);
  const [key, cert] = ["key.pem", "cert.pem"].map((name) => join(porthole.workspace, name));
  const subject = ["-subj", "/CN=porthole.test", "-addext", "subjectAltName=DNS:porthole.test", "-addext", "basicConstraints=critical,CA:false"];
  execFileSync("openssl", ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-out", cert, ...subject], { stdio: "ignore" });
  const splice = (near, port) => near.on("error", () => {}).pipe(connect(port, "127.0.0.1").on("error", () => {})).pipe(near);
  const secure = createSecureServer({ key: readFileSync(key), cert: readFileSync(cert) }, (near) => splice(near, Number(new URL(porthole.url).port)));
  const asked = [];
  const proxy = createServer().on("connect", ({ url, headers }, near) => {
    asked.push([url, headers["proxy-authorization"]]);
    near.write("HTTP/1.1 200 Connection established\r\n\r\n");
    splice(near, secure.address().port);
  });
  await Promise.all([secure, proxy].map((server) => once(server.listen(0, "127.0.0.1"), "listening")));
  t.after(() => [secure, proxy].forEach((server) => server.close()));

  const own = Object.entries(porthole.env).filter(([name]) => !/_proxy$|^SSL_CERT/i.test(name));
  const HTTPS_PROXY = `http://me:p%40ss@127.0.0.1:${proxy.address().port}`;
  const env = { ...Object.fromEntries(own), HTTPS_PROXY, SSL_CERT_FILE: cert, PORTHOLE_URL: "https://porthole.test", PORTHOLE_TOKEN: porthole.token };
  const job = spawn(BINARY, ["run", "--label", "far", "--", "cat"], { env, stdio: ["pipe", "ignore", "inherit"] });
  t.after(() => job.kill("SIGKILL"));
  job.stdin.write("live\n");
  await porthole.row("far", (row) => row.outputTotal === 5);
  assert.deepEqual(asked, [["porthole.test:443", `Basic ${btoa("me:p@ss")}`]]);
});
