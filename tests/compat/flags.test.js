// Every command and flag of the release, hidden ones too, still parses.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { test } from "node:test";
import { scratchFolder } from "../support/package.js";
import { RELEASED, TODAY } from "./support/sides.js";

const ADDRESS = "http://127.0.0.1:1";
/** By the name that help gives a value. With `--help` behind it, none is ever used. */
const SAMPLES = { ADDR: "127.0.0.1:0", D: "30s", ORIGIN: ADDRESS, SIZE: "4MiB", TARGET: ADDRESS, URL: ADDRESS };
const HIDDEN_COMMANDS = [["relay"]];
const env = { HOME: scratchFolder() };

/** Each command alone, and with each of its flags and their choices. The script for zsh lists them all. */
function* usesIn(completions) {
  const cases = [];
  const path = () => cases.map(({ command }) => command).filter(Boolean);
  for (const line of completions.split("\n").map((it) => it.trim())) {
    const label = /^\(([\w-]+)\)$/.exec(line)?.[1];
    const flag = /^'(?:\(.*?\))?\*?(--?\w[\w-]*)([=+]?)\[.*\](?::([^:]*):(?:\((.*)\)|\w*))?' \\$/s.exec(line);
    if (line.startsWith("case ")) cases.push({ isCommand: line.includes("$line[1]") });
    else if (line === "esac") cases.pop();
    else if (label && cases.at(-1).isCommand) {
      cases.at(-1).command = label;
      yield path();
    } else if (flag && !flag[2]) yield [...path(), flag[1]];
    else if (flag) for (const value of flag[4]?.split(" ") ?? [SAMPLES[flag[3]] ?? "4"]) yield [...path(), flag[1], value];
    else assert.doesNotMatch(line, /^'(\(.*?\))?\*?-/, "this flag was not understood");
  }
}

/** Help is printed only if all before it has parsed. The status would not do: the hook's is always 0. */
function parses({ binary }, args) {
  const { stdout } = spawnSync(binary, [...args, "--help"], { env, encoding: "utf8" });
  return /^(Usage:|porthole \d)/m.test(stdout);
}

test("today's binary takes every command and flag that the release took", (t) => {
  const script = execFileSync(RELEASED.binary, ["completions", "zsh"], { env, encoding: "utf8" });
  // Choices may come with descriptions, on a line each.
  const plain = script.replace(/:\(\((.*?)\)\)'/gs, (_, choices) => `:(${choices.match(/^[\w-]+/gm).join(" ")})'`);
  const uses = [...HIDDEN_COMMANDS, ...usesIn(plain)].filter((args) => !args.includes("help"));
  const refusedBy = (side) => uses.filter((args) => !parses(side, args)).map((args) => args.join(" "));
  for (const known of ["hook --tap 4", "run -c 4", "run --shell pwsh", "render --format html", "hooks uninstall --task-files"]) {
    assert.ok(uses.some((args) => args.join(" ") === known), `${known} was not found`);
  }
  assert.ok(!parses(TODAY, ["hook", "--no-such-flag"]) && !parses(TODAY, ["serve", "--retain-bytes", "much"]));
  assert.deepEqual(refusedBy(RELEASED), []);
  assert.deepEqual(refusedBy(TODAY), []);
  t.diagnostic(`${uses.length} uses`);
});
