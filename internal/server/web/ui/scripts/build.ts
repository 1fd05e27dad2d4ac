// Writes ../dist. The same sources and lock file give the same bytes.
import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

const dist = "../dist";

rmSync(dist, { recursive: true, force: true });
cpSync("public", dist, { recursive: true });

const { metafile } = await build({
  entryPoints: { app: "src/main.tsx", style: "src/styles/index.css" },
  outdir: `${dist}/assets`,
  assetNames: "[name]",
  loader: { ".woff2": "file" },
  bundle: true,
  splitting: true,
  chunkNames: "[name]-[hash]",
  minify: true,
  format: "esm",
  target: ["chrome123", "firefox121", "safari17.5"],
  legalComments: "none",
  metafile: true,
});

const bundled = new Set(Object.keys(metafile.inputs).flatMap((path) => path.match(/(?<=^node_modules\/)(@[^/]+\/)?[^/]+/)?.[0] ?? []));
const licenses = [...bundled].sort().map((name) => {
  const file = readdirSync(`node_modules/${name}`).find((entry) => /^licen[cs]e/i.test(entry));
  const { license } = JSON.parse(readFileSync(`node_modules/${name}/package.json`, "utf8"));
  if (!file && !license) throw new Error(`${name} is in the page and names no license`);
  return `== ${name}\n\n${file ? readFileSync(`node_modules/${name}/${file}`, "utf8") : `Its package gives the license as ${license}.\n`}`;
});
writeFileSync(`${dist}/assets/licenses.txt`, licenses.join("\n\n"));
