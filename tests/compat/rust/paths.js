// From rustdoc's JSON, writes for each library a program that compiles only while all that was public
// still is. It has a `use` of every path, a call of each function with the types that it took and gave,
// a pattern for each struct and enum, and the common traits that each type had.
//
//   node paths.js DOCS OUT CRATE...
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const [docs, out, ...names] = process.argv.slice(2);
const STD_TYPES = {
  "alloc::boxed::Box": "Box",
  "alloc::string::String": "String",
  "alloc::sync::Arc": "std::sync::Arc",
  "alloc::vec::Vec": "Vec",
  "core::ops::range::Range": "std::ops::Range",
  "core::option::Option": "Option",
  "core::result::Result": "Result",
  "core::time::Duration": "std::time::Duration",
  "std::path::PathBuf": "std::path::PathBuf",
};
const TRAITS = {
  ...Object.fromEntries(["Clone", "Copy", "Default", "Eq", "Ord", "PartialEq", "Send", "Sync"].map((it) => [it, it])),
  Debug: "std::fmt::Debug",
  Display: "std::fmt::Display",
  Error: "std::error::Error",
  Hash: "std::hash::Hash",
  Serialize: "serde::Serialize",
  Deserialize: "serde::Deserialize<'static>",
};

const kindOf = (item) => Object.keys(item.inner)[0];
const definition = (crate, id) => crate.paths[id]?.path.join("::");

/** Each `[path, item]` below a module. Another crate's item has a path here, and no `item`. */
function* publicItems(crate, module, prefix) {
  for (const entry of module.inner.module.items.map((id) => crate.index[id])) {
    const { use } = entry.inner;
    const item = use ? crate.index[use.id] : entry;
    if (use?.is_glob) {
      yield* publicItems(crate, item, prefix);
      continue;
    }
    const path = `${prefix}::${use?.name ?? entry.name}`;
    yield [path, item];
    if (item?.inner.module) yield* publicItems(crate, item, path);
  }
}

const crates = names.map((name) => {
  const library = name.replaceAll("-", "_");
  const crate = JSON.parse(readFileSync(join(docs, `${library}.json`), "utf8"));
  return { ...crate, name, items: [...publicItems(crate, crate.index[crate.root], library)] };
});

/** The public name of each type, by where it is defined. */
const typeNames = new Map(Object.entries(STD_TYPES));
for (const crate of crates) {
  for (const [path, item] of crate.items) if (item) typeNames.set(definition(crate, item.id), path);
}

/** A type as Rust. What cannot be named from outside is left for the compiler to infer. */
function spell(crate, type, self) {
  const inner = (it) => spell(crate, it, self);
  if (!type) return "()";
  if (type.primitive) return type.primitive === "never" ? "_" : type.primitive;
  if (type.generic === "Self") return self;
  if (type.tuple) return `(${type.tuple.map((it) => `${inner(it)},`).join(" ")})`;
  if (type.slice) return `[${inner(type.slice)}]`;
  if (type.borrowed_ref) return `&${type.borrowed_ref.is_mutable ? "mut " : ""}${inner(type.borrowed_ref.type)}`;
  const name = type.resolved_path && typeNames.get(definition(crate, type.resolved_path.id));
  if (!name) return "_";
  const args = (type.resolved_path.args?.angle_bracketed?.args ?? []).filter((it) => it.type);
  return args.length ? `${name}<${args.map((it) => inner(it.type)).join(", ")}>` : name;
}

/** Something to pass for an `impl Trait`, if there is a plain choice. */
function standIn(crate, bounds, self) {
  const { trait } = bounds[0].trait_bound;
  const name = trait.path.split("::").at(-1);
  if (name === "Into") {
    const target = spell(crate, trait.args.angle_bracketed.args[0].type, self);
    return target !== "_" && target;
  }
  if (["AsRef", "Display", "Serialize", "ToString"].includes(name)) return "String";
  if (!/^Fn(Mut|Once)?$/.test(name)) return undefined;
  const { inputs, output } = trait.args.parenthesized;
  const isPlain = !/impl_trait|"generic"/.test(JSON.stringify(trait.args));
  return isPlain && { closure: `|${inputs.map(() => "_").join(", ")}| -> ${spell(crate, output, self)} { loop {} }` };
}

/** A call of a function. One with type parameters is left to the release's own programs. */
function call(crate, path, { sig, generics, header }, self) {
  if (generics.params.some(({ kind }) => kind.type && !kind.type.is_synthetic)) return [];
  const args = sig.inputs.map(([, type]) => {
    if (type.impl_trait) return standIn(crate, type.impl_trait, self);
    return !JSON.stringify(type).includes("impl_trait") && spell(crate, type, self);
  });
  if (!args.every(Boolean)) return [];
  const values = args.map((it) => it.closure ?? `any::<${it}>()`).join(", ");
  return [`let _: ${spell(crate, sig.output, self)} = ${path}(${values})${header.is_async ? ".await" : ""};`];
}

/** A pattern with each public field, and a check of each one's type. It has `..` only if users needed that. */
function fieldsOf(crate, item, self) {
  const { kind } = item.inner.struct ?? item.inner.variant;
  const named = kind.plain ?? kind.struct;
  const ids = named?.fields ?? kind.tuple ?? [];
  const fields = ids.filter((id) => id !== null).map((id) => crate.index[id]);
  const isOpen = named?.has_stripped_fields || ids.includes(null) || isNonExhaustive(item);
  return {
    pattern: `{ ${fields.map(({ name }) => `${name}: ref _${name}, `).join("")}${isOpen ? ".. " : ""}}`,
    checks: fields.map(({ name, inner }) => `let _: &${spell(crate, inner.struct_field, self)} = _${name}; `).join(""),
  };
}

const isNonExhaustive = (item) => JSON.stringify(item.attrs).includes("non_exhaustive");

function typeChecks(crate, path, item) {
  const { generics, impls, variants } = item.inner[kindOf(item)];
  const parameters = generics.params.filter(({ kind }) => kind.type);
  const self = parameters.length ? `${path}<${parameters.map(() => "Vec<u8>").join(", ")}>` : path;
  const shapes = variants?.map((id) => [`${path}::${crate.index[id].name}`, crate.index[id]]) ?? [[path, item]];
  const arms = shapes.map(([name, shape]) => {
    const { pattern, checks } = fieldsOf(crate, shape, self);
    return `${name} ${pattern} => { ${checks}}`;
  });
  if (variants && isNonExhaustive(item)) arms.push("_ => {}");
  const lines = variants ? shapes.map(([name]) => `use ${name} as _;`) : [];
  lines.push(`match any::<${self}>() {\n        ${arms.join("\n        ")}\n    }`);
  for (const { trait, items, is_negative, blanket_impl } of impls.map((id) => crate.index[id].inner.impl)) {
    const bound = trait && !is_negative && !blanket_impl && TRAITS[trait.path.split("::").at(-1)];
    if (bound) lines.push(`{ fn is<T: ${bound}>() {} is::<${self}>(); }`);
    if (!trait) lines.push(...members(crate, `<${self}>`, items, self));
  }
  return lines;
}

function members(crate, owner, ids, self) {
  return ids.map((id) => crate.index[id]).flatMap(({ name, inner }) => {
    if (inner.assoc_const) return [`let _: ${spell(crate, inner.assoc_const.type, self)} = ${owner}::${name};`];
    return inner.function ? call(crate, `${owner}::${name}`, inner.function, self) : [];
  });
}

function checks(crate, path, item) {
  const { inner } = item;
  if (inner.function) return call(crate, path, inner.function);
  if (inner.constant) return [`let _: ${spell(crate, inner.constant.type)} = ${path};`];
  if (inner.struct || inner.enum) return typeChecks(crate, path, item);
  if (inner.trait?.is_dyn_compatible) return members(crate, `<dyn ${path}>`, inner.trait.items, `dyn ${path}`);
  return [];
}

mkdirSync(out, { recursive: true });
for (const crate of crates) {
  if (crate.items.length === 0) throw new Error(`rustdoc lists nothing public in ${crate.name}`);
  const functions = crate.items.map(([path, item], number) => {
    const lines = [`use ${path} as _;`, ...(item ? checks(crate, path, item) : [])];
    return `async fn item_${number}() {\n${lines.map((line) => `    ${line}\n`).join("")}}\n`;
  });
  writeFileSync(join(out, `${crate.name}.rs`), `fn any<T>() -> T {\n    loop {}\n}\n${functions.join("")}`);
  console.error(`${crate.name}: ${crate.items.length} public paths`);
}
