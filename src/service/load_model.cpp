#include "ptec/service/load_model.h"

#include <set>

#include "compiler/import/file_kind.h"
#include "compiler/import/pt2.h"
#include "ptec/compiler/ir/text.h"

namespace ptec {
namespace {

Model readText(const Source& source, std::span<DimLimit> limits, const OpTable& ops) {
  Blob text = source.readAll();
  Model model = parseModel(text.text(), source.name(), ops);
  InputShapes inputs;
  std::set<std::string> symbols;
  for (const Method& method : model) {
    for (size_t i = 0; i < method.inputs.size(); ++i) {
      const Shape& shape = method.graph->inputs[i]->type.shape;
      inputs.emplace_back(method.inputs[i].name, shape);
      for (const Sym& size : shape) size.forEachSymbol([&](const Atom& symbol) { symbols.insert(symbol.text); });
    }
  }
  auto maxima = symbolMaxima(limits, inputs, [&](const std::string& name) { return symbols.contains(name); });
  auto minima = symbolMinima(limits, inputs);
  if (maxima.empty() && minima.empty()) return model;
  // Ranges decide how types are inferred, so it is read again.
  return parseModel(text.text(), source.name(), ops, maxima, minima);
}

/// A program keeps its name, but the only one, or the one with the default name, is `forward`.
std::vector<ExportedProgram> readArchive(const ModelFile& file, std::span<DimLimit> limits, const OpTable& ops) {
  std::vector<std::string> names = Pt2Archive::programNames(file.source);
  if (std::ranges::count(names, file.method) > 0) names = {file.method};
  std::string forward = Method().name;
  bool renamesFirst = names.size() == 1 || (names[0] == kDefaultProgram && std::ranges::count(names, forward) == 0);
  require(renamesFirst || file.method.empty(), Code::Usage,
          "{} has no program `{}`; name one of {}, or give the file alone to convert them all", file.source->name(),
          file.method, join(names));
  std::vector<ExportedProgram> programs;
  for (const std::string& name : names) {
    Pt2Archive archive(file.source, name);
    programs.push_back(readPt2(archive, ops, limits));
    programs.back().method.name = name;
  }
  if (renamesFirst) programs[0].method.name = file.method.empty() ? forward : file.method;
  return programs;
}

std::vector<ExportedProgram> readFile(const ModelFile& file, std::span<DimLimit> limits, const OpTable& ops) {
  FileKind kind = identify(file.source);
  if (kind == FileKind::Pt2) return readArchive(file, limits, ops);
  Model model;
  if (kind == FileKind::TextIr) {
    model = readText(*file.source, limits, ops);
  } else if (kind == FileKind::TorchScript && file.capture) {
    model.push_back(file.capture(ops));
  } else {
    refuseAsModel(*file.source, kind);
  }
  std::vector<ExportedProgram> programs;
  for (Method& method : model) {
    if (!file.method.empty()) method.name = file.method;
    programs.push_back({std::move(method)});
  }
  return programs;
}

std::vector<std::string> dimsWhere(const Method& method, FunctionRef<bool(const Sym&)> isWanted) {
  std::vector<std::string> names;
  for (size_t i = 0; i < method.inputs.size(); ++i) {
    const Shape& shape = method.graph->inputs[i]->type.shape;
    for (size_t d = 0; d < shape.size(); ++d) {
      if (isWanted(shape[d])) names.push_back(format("{}:{}", method.inputs[i].name, d));
    }
  }
  return names;
}

}  // namespace

Model loadModel(std::span<const ModelFile> files, std::vector<DimLimit> limits, const OpTable& ops) {
  Model model;
  std::vector<std::string> dynamicDims;
  std::vector<Placements> placements;
  std::set<std::string> written;
  for (const ModelFile& file : files) {
    for (ExportedProgram& program : readFile(file, limits, ops)) {
      Method& method = program.method;
      require(std::ranges::count(model, method.name, &Method::name) == 0, Code::Usage,
              "two methods are called `{}`; name each model, as in encode=a.pt2 decode=b.pt2", method.name);
      std::ranges::copy(dimsWhere(method, [](const Sym& size) { return !size.isConstant(); }),
                        std::back_inserter(dynamicDims));
      written.merge(writtenBuffers(method));
      placements.push_back(std::move(program.placements));
      model.push_back(std::move(method));
    }
  }
  for (size_t i = 0; i < model.size(); ++i) joinSharedBuffers(model[i], placements[i], written);
  for (const DimLimit& limit : limits) {
    require(limit.matched || limit.name.empty(), Code::Input,
            "{} names `{}`, but an archive does not keep the names of its Dims; {}",
            limit.end == DimLimit::End::Max ? "--max-dim" : "--min-dim", limit.name,
            dynamicDims.empty() ? "this model has no dynamic dims"
                                : format("name an input's dim ({}), or give the number alone", join(dynamicDims)));
  }
  return model;
}

std::vector<OwnedTensor> exampleInputs(const SourcePtr& source, std::string_view method) {
  if (identify(source) != FileKind::Pt2) return {};
  std::vector<std::string> names = Pt2Archive::programNames(source);
  auto named = std::ranges::find(names, method);
  return Pt2Archive(source, named == names.end() ? names[0] : *named).exampleInputs();
}

std::vector<std::string> unboundedDims(const Method& method) {
  std::set<std::string> seen;
  return dimsWhere(method, [&](const Sym& size) {
    std::optional<Affine> affine = asAffine(size);
    return affine && size.upperBound() == Range::kUnbounded && seen.insert(affine->symbol->text).second;
  });
}

}  // namespace ptec
