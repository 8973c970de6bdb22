// The release and today's build, which `./x compat` has made, and the two ways to pair them.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { packed } from "../../support/package.js";
import { BINARY, Porthole } from "../../support/porthole.js";

const folder = process.env.PORTHOLE_RELEASED;
if (!folder) throw new Error("these tests need the released build: run `./x compat`");

const tarball = join(folder, readdirSync(folder).find((name) => name.endsWith(".tgz")));
export const RELEASED = { name: "the released", binary: join(folder, "porthole"), tarball, source: join(folder, "source") };
export const TODAY = { name: "today's", binary: BINARY, tarball: packed(".tgz") };
/** Each is a client's side, then the server's. */
export const PAIRS = [[RELEASED, TODAY], [TODAY, RELEASED]];

/** A server of one side that lasts as long as the test. Its commands have a scratch home, and no other variable. */
export function serverOf(t, { binary }, flags) {
  const porthole = Object.assign(new Porthole(flags), { binary });
  porthole.env = { PATH: process.env.PATH, HOME: join(porthole.workspace, "home"), PORTHOLE_WORKSPACE: porthole.workspace };
  t.after(() => porthole.stop());
  return porthole;
}

export const settled = (porthole, label) => porthole.row(label, ({ status }) => status !== "running");

/** The lines that `seq` prints. */
export const numbers = (last) => Array.from({ length: last }, (_, n) => `${n + 1}\n`).join("");
