// Writes a Cargo workspace in which the release's tests, examples, binaries and libraries are someone
// else's programs. Each keeps the dependencies that it had, but takes Porthole's crates from CRATES.
// Prints the names of the release's libraries.
//
//   node programs.js native|wasm RELEASE CRATES OUT [PATHS]
import { execFileSync } from "node:child_process";
import { copyFileSync, cpSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

const [platform, release, crates, out, paths] = process.argv.slice(2);
const ONLY_WASM = ["porthole-client", "porthole-ui", "porthole-node"];
const BOTH = ["porthole-core", "porthole-term"];

function packagesOf(root) {
  const metadata = execFileSync("cargo", ["metadata", "--no-deps", "--format-version", "1"], { cwd: root });
  return JSON.parse(metadata).packages;
}

const folders = new Map(packagesOf(crates).map((it) => [it.name, dirname(it.manifest_path)]));
const isLibrary = (crate) => crate.targets.some(({ kind }) => kind.includes("lib"));
/** JSON's strings, booleans and arrays are TOML's too. */
const table = (header, fields) =>
  `${header}\n${Object.entries(fields).map(([key, value]) => `${key} = ${JSON.stringify(value)}\n`).join("")}\n`;

function folderOf(name) {
  if (!folders.has(name)) throw new Error(`the released crate ${name} is gone`);
  return folders.get(name);
}

function dependencies(crate) {
  // A feature that only turns a binary on is no part of the library.
  const forBinaries = crate.targets.flatMap((target) => target["required-features"] ?? []);
  const features = Object.keys(crate.features).filter((it) => !forBinaries.includes(it));
  const itself = isLibrary(crate) ? [{ name: crate.name, path: true, uses_default_features: true, features }] : [];
  const isUsed = ({ optional, name }) => !optional || features.some((it) => crate.features[it].includes(`dep:${name}`));
  const tables = new Map();
  for (const it of [...itself, ...crate.dependencies.filter(isUsed)]) {
    const section = `${it.target ? `target.'${it.target}'.` : ""}${it.kind === "build" ? "build-" : ""}dependencies`;
    const header = `[${section}.${it.name}]`;
    const earlier = tables.get(header);
    tables.set(header, {
      ...(it.path ? { path: folderOf(it.name) } : { version: it.req }),
      "default-features": it.uses_default_features || (earlier?.["default-features"] ?? false),
      features: [...(earlier?.features ?? []), ...it.features],
    });
  }
  return [...tables].map(([header, fields]) => table(header, fields));
}

function targets(crate) {
  const usesOthers = crate.dependencies.some(({ path, name }) => path && name !== crate.name);
  const own = crate.targets.filter((target) => !target["required-features"]);
  const tables = own.map(({ kind: [kind], name, src_path: path, crate_types }) => {
    if (kind === "test") return table("[[test]]", { name, path });
    if (kind === "bin") return table("[[bin]]", { name, path, test: false });
    if (kind === "example") return table("[[example]]", { name, path, "crate-type": crate_types });
    // One library's source is a program written against the others.
    return kind !== "custom-build" && usesOthers ? table("[lib]", { path, test: false }) : "";
  });
  if (paths && isLibrary(crate)) tables.push(table("[[test]]", { name: "public-paths", path: join(paths, `${crate.name}.rs`) }));
  return tables;
}

/** Leaves an unchanged file alone, so that Cargo has nothing to do again. */
function write(path, text) {
  mkdirSync(dirname(path), { recursive: true });
  if (!existsSync(path) || readFileSync(path, "utf8") !== text) writeFileSync(path, text);
}

const chosen = packagesOf(release).filter(({ name }) => BOTH.includes(name) || ONLY_WASM.includes(name) === (platform === "wasm"));
for (const crate of chosen) {
  const build = crate.targets.find(({ kind }) => kind.includes("custom-build"))?.src_path ?? false;
  const head = table("[package]", { name: `released-${crate.name}`, version: crate.version, edition: crate.edition, build, autotests: false });
  // What is deprecated since still works.
  const lints = table("[lints.rust]", { warnings: "allow" });
  write(join(out, crate.name, "Cargo.toml"), [head, lints, ...targets(crate), ...dependencies(crate)].join(""));
  write(join(out, crate.name, "src/lib.rs"), "");
  // wasm-bindgen looks for a test's JavaScript below the manifest.
  const tests = join(dirname(crate.manifest_path), "tests");
  if (existsSync(tests)) cpSync(tests, join(out, crate.name, "tests"), { recursive: true, preserveTimestamps: true });
}

// With today's versions and profile, the dependencies that today's checks have compiled serve here too.
const today = join(import.meta.dirname, "../../..");
const profiles = readFileSync(join(today, "Cargo.toml"), "utf8").split(/^(?=\[)/m).filter((it) => it.startsWith("[profile.dev"));
write(join(out, "Cargo.toml"), table("[workspace]", { resolver: "3", members: chosen.map(({ name }) => name) }) + profiles.join(""));
copyFileSync(join(crates, "Cargo.lock"), join(out, "Cargo.lock"));
console.log(chosen.filter(isLibrary).map(({ name }) => name).join(" "));
