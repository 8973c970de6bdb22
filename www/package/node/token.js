// Viewer and producer tokens: HS256 JWTs under the server's secret.
import { createHmac } from "node:crypto";
import { readState } from "./workspace.js";

const encode = (/** @type {object} */ part) => Buffer.from(JSON.stringify(part)).toString("base64url");

/** @type {typeof import("../types/node.js").mintToken} */
export function mintToken({ sessions = [], rooms = [], produce = false, ttl = 3600, secret, workspace } = {}) {
  secret ||= process.env.PORTHOLE_SECRET || readState(workspace, "secret");
  if (!secret) throw new Error("there is no secret: set PORTHOLE_SECRET, or start `porthole serve` once");
  if (![sessions, rooms].every((ids) => Array.isArray(ids) && ids.every((id) => typeof id === "string"))) {
    throw new TypeError("sessions and rooms must be arrays of strings");
  }
  if (!Number.isFinite(ttl) || ttl <= 0) throw new RangeError("ttl must be a positive number of seconds");
  const claims = { sessions, rooms, produce, exp: Math.ceil(Date.now() / 1000 + ttl) };
  const signed = `${encode({ alg: "HS256", typ: "JWT" })}.${encode(claims)}`;
  return `${signed}.${createHmac("sha256", secret).update(signed).digest("base64url")}`;
}
