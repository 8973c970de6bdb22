// What a token reaches, as a text that two tokens share if they show the same.

/** @typedef {{all?: unknown, sessions?: unknown, rooms?: unknown, sub?: unknown}} Claims */

const ASK_MS = 3000;
const RENEWED_CLAIMS = ["exp", "nbf", "iat", "jti"];

/**
 * Porthole's own tokens say it themselves. Of any other, or of a cookie, only the server knows.
 * @param {string} server
 * @param {string} token
 * @param {boolean} isRenewed It comes from a function, which may give another at each call.
 * @returns {Promise<string | undefined>} nothing while the server cannot be asked
 */
export async function reachOf(server, token, isRenewed) {
  const claims = claimsOf(token);
  if (claims.all || claims.sessions || claims.rooms) return spell(claims);
  // No header can carry it, and no server would take it.
  if (/[^ -~]/.test(token)) return "refused";
  try {
    const headers = { authorization: `Bearer ${token}` };
    const response = await fetch(`${server}/api/reach`, { headers, signal: AbortSignal.timeout(ASK_MS) });
    if (response.ok) return spell(await response.json());
    if (response.status === 401) return "refused";
    if (response.status >= 500) return undefined;
    // A server of the first release has no such route, so only the token is left to go by.
    const lasting = Object.entries(claims).filter(([name]) => !RENEWED_CLAIMS.includes(name));
    return JSON.stringify([lasting.sort(), isRenewed || token]);
  } catch {
    return undefined;
  }
}

/**
 * They are not verified: the server does that, and gives nothing for a false token.
 * @param {string} token
 * @returns {Claims}
 */
function claimsOf(token) {
  try {
    const bytes = atob(token.split(".")[1].replaceAll("-", "+").replaceAll("_", "/"));
    return JSON.parse(new TextDecoder().decode(Uint8Array.from(bytes, (byte) => byte.charCodeAt(0)))) ?? {};
  } catch {
    return {};
  }
}

/** @param {Claims} claims */
function spell({ all, sessions, rooms, sub }) {
  const sorted = (/** @type {unknown} */ ids) => [...new Set([ids ?? []].flat())].sort();
  return JSON.stringify([sub, all === true || [sorted(sessions), sorted(rooms)]]);
}
