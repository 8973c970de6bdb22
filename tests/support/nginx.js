// Real nginx in front of a server, under a path prefix, as docs/embedding.md sets it up.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { end, Porthole, until } from "./porthole.js";

async function freePort() {
  const probe = createServer();
  await once(probe.listen(0, "127.0.0.1"), "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (probe.address());
  await once(probe.close(), "close");
  return port;
}

/**
 * A server whose pages and producers all go through the proxy, for as long as the test lasts.
 * @param {import("node:test").TestContext} test
 */
export async function serveBehindNginx(test) {
  const address = `127.0.0.1:${await freePort()}`;
  const url = `http://${address}/porthole`;
  const porthole = await new Porthole(["--public-url", url]).start();
  const guide = readFileSync(join(import.meta.dirname, "../../docs/embedding.md"), "utf8");
  const location = /```nginx\n([^`]+)```/.exec(guide)?.[1].replace("http://127.0.0.1:7420", porthole.url);
  const folders = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((name) => `${name}_temp_path ${name};`);
  const http = `access_log off; ${folders.join(" ")} server { listen ${address}; ${location} }`;
  writeFileSync(join(porthole.workspace, "nginx.conf"), `daemon off; master_process off; pid nginx.pid; events {} http { ${http} }`);
  const nginx = spawn("nginx", ["-p", porthole.workspace, "-c", "nginx.conf", "-e", "stderr"], { stdio: "inherit" });
  test.after(() => end(nginx, "SIGKILL").then(() => porthole.stop()));
  await until("nginx", () => fetch(`${url}/healthz`).then(({ ok }) => ok, () => false));
  porthole.url = url;
  Object.assign(porthole.env, { PORTHOLE_URL: url, PORTHOLE_TOKEN: porthole.token });
  return porthole;
}
