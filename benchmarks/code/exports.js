// Prints, as JSON, what the TypeScript compiler says that some files export.
// Run as `node exports.js COMPILER < paths.json`, in the folder that the paths start from.
const fs = require("fs");
const path = require("path");
const ts = require(process.argv[2]);

const paths = JSON.parse(fs.readFileSync(0, "utf8"));
const program = ts.createProgram(paths, {
  target: ts.ScriptTarget.ESNext,
  module: ts.ModuleKind.Preserve,
  moduleResolution: ts.ModuleResolutionKind.Bundler,
  jsx: ts.JsxEmit.Preserve,
  noLib: true,
  types: [],
});
const checker = program.getTypeChecker();

function place(node) {
  const file = node.getSourceFile();
  const line = (offset) => file.getLineAndCharacterOfPosition(offset).line + 1;
  const first = ts.isSourceFile(node) ? 1 : line(node.getStart());
  return [path.relative(".", file.fileName), first, line((node.name ?? node).end)];
}

function exported(module, file) {
  return checker.getExportsOfModule(module).map((symbol) => {
    const meant = symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;
    return { file, name: symbol.name, places: (meant.declarations ?? []).map(place) };
  });
}

const names = checker.getAmbientModules().flatMap((module) => exported(module, null));
const invalid = [];
for (const name of paths) {
  const file = program.getSourceFile(name);
  const module = checker.getSymbolAtLocation(file);
  if (module) names.push(...exported(module, name));
  if (program.getSyntacticDiagnostics(file).length) invalid.push(name);
}
process.stdout.write(JSON.stringify({ names, invalid }));
