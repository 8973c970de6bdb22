// Real nginx: as a static host, or in front of a server as docs/embedding.md sets it up.
import { spawn } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { end, freePort, Porthole, until } from "./porthole.js";

/**
 * Runs nginx with one `server` of these directives, for as long as the test lasts.
 * @param {import("node:test").TestContext} test
 * @param {string} address
 * @param {string} directives
 * @returns {Promise<void>}
 */
export async function startNginx(test, address, directives) {
  const home = mkdtempSync(join(tmpdir(), "porthole-nginx-"));
  const folders = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((name) => `${name}_temp_path ${name};`);
  const http = `access_log off; ${folders.join(" ")} server { listen ${address}; ${directives} }`;
  writeFileSync(join(home, "nginx.conf"), `daemon off; master_process off; pid nginx.pid; events {} http { ${http} }`);
  const nginx = spawn("nginx", ["-p", home, "-c", "nginx.conf", "-e", "stderr"], { stdio: "inherit" });
  test.after(() => end(nginx, "SIGKILL").then(() => rmSync(home, { recursive: true })));
  await until("nginx", () => fetch(`http://${address}/`, { method: "OPTIONS" }).catch(() => false));
}

/**
 * The guide's directives, which put this server under `/porthole/`.
 * @param {Porthole} porthole
 * @returns {string}
 */
export function guidedLocation(porthole) {
  const guide = readFileSync(join(import.meta.dirname, "../../docs/embedding.md"), "utf8");
  return (/```nginx\n([^`]+)```/.exec(guide)?.[1] ?? "").replace("http://127.0.0.1:7420", porthole.url);
}

/**
 * A server whose pages and producers all go through the proxy, for as long as the test lasts.
 * @param {import("node:test").TestContext} test
 */
export async function serveBehindNginx(test) {
  const address = `127.0.0.1:${await freePort()}`;
  const url = `http://${address}/porthole`;
  const porthole = await new Porthole(["--public-url", url]).start();
  test.after(() => porthole.stop());
  await startNginx(test, address, guidedLocation(porthole));
  porthole.url = url;
  Object.assign(porthole.env, { PORTHOLE_URL: url, PORTHOLE_TOKEN: porthole.token });
  return porthole;
}
