// Usage: node bundle.js OUTPUT.cpp, in a folder that has node_modules.
// Bundles the pages, and writes them as the table that actors/gateway/pages/page_files.h declares.
import { readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { fileURLToPath } from "node:url";

const CONTENT_TYPES = {
  ".css": "text/css; charset=utf-8",
  ".js": "text/javascript; charset=utf-8",
  ".svg": "image/svg+xml",
};

const source = path.dirname(fileURLToPath(import.meta.url));
const packages = path.resolve("node_modules");
const esbuild = createRequire(packages + path.sep)("esbuild");
const options = { absWorkingDir: source, bundle: true, format: "esm", write: false };

// The licences of what is bundled ask that their notices go with it.
const notices = ["preact", "uplot"]
  .map((name) => `/* ${name}\n${readFileSync(path.join(packages, name, "LICENSE"), "utf8")}*/`)
  .join("\n");

const { outputFiles } = await esbuild.build({
  ...options,
  entryPoints: ["main.tsx", "icon.svg"],
  entryNames: "[name]-[hash]",
  outdir: "assets",
  nodePaths: [packages],
  loader: { ".svg": "copy" },
  footer: { js: notices },
  target: "es2022",
  minify: true,
});

let page = readFileSync(path.join(source, "index.html"), "utf8");
const files = outputFiles.map((file) => {
  const address = `/assets/${path.basename(file.path)}`;
  page = page.replace(address.replace(/-\w+\./, "."), address);
  return [address, CONTENT_TYPES[path.extname(address)], file.text];
});
files.push(["/", "text/html; charset=utf-8", page]);

const api = await esbuild.build({ ...options, entryPoints: ["api/description.ts"] });
const { description } = await import(
  `data:text/javascript,${encodeURIComponent(api.outputFiles[0].text)}`
);
files.push([
  "/api/v1/openapi.json",
  "application/json; charset=utf-8",
  JSON.stringify(description),
]);

const rows = files.map(
  ([address, type, text]) => `    {"${address}", "${type}", R"heddle_page(${text})heddle_page"sv},`,
);
writeFileSync(
  process.argv[2],
  `#include "actors/gateway/pages/page_files.h"

std::span<const heddle::PageFile> heddle::page_files() {
  using namespace std::string_view_literals;
  static constexpr PageFile kFiles[] = {
${rows.join("\n")}
  };
  return kFiles;
}
`,
);
