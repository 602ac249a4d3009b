// Bundles the page into FOLDER/files, and writes FOLDER/bundle.cpp, which holds those files.
import { appendFileSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import process from "node:process";
import { build } from "vite";

const folder = resolve(process.argv[2]);
const files = join(folder, "files");
await build({ root: import.meta.dirname, logLevel: "warn", build: { outDir: files } });

// Vite lists the licences of code, and not those of fonts.
const font = "@fontsource-variable/inter";
const licence = readFileSync(join(import.meta.dirname, "node_modules", font, "LICENSE"), "utf8");
appendFileSync(join(files, "licenses.txt"), `\n## ${font} (OFL-1.1)\n\n${licence}`);

function literal(bytes) {
  const octal = (byte) => `\\${byte.charCodeAt(0).toString(8).padStart(3, "0")}`;
  return `"${bytes.toString("latin1").replace(/[^ -~]|["\\?]/g, octal)}"`;
}

const entries = readdirSync(files)
  .sort()
  .map((name) => {
    const bytes = readFileSync(join(files, name));
    return `{"${name}", {${literal(bytes)}, ${bytes.length}}},`;
  });
writeFileSync(
  join(folder, "bundle.cpp"),
  `#include "dashboard/bundle.h"
std::span<const muster::dashboard::BundledFile> muster::dashboard::bundledFiles() {
static constexpr BundledFile kFiles[] = {
${entries.join("\n")}
};
return kFiles;
}
`,
);
