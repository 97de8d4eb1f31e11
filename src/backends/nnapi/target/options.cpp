#include <set>

#include "backends/nnapi/format.h"
#include "backends/nnapi/target/target.h"

namespace ptec {
namespace {

/// Splits "[NAME=]VALUE".
std::pair<std::string, std::string_view> namedValue(std::string_view text) {
  size_t equals = text.rfind('=');
  if (equals == std::string_view::npos) return {"", text};
  return {std::string(text.substr(0, equals)), text.substr(equals + 1)};
}

Dims sizesIn(std::string_view text) {
  Dims sizes;
  for (std::string_view word : split(text, ",")) {
    int64_t size = 0;
    require(parseNumber(trim(word), size) && size >= 0, Code::Usage,
            "--nnapi-output-shape takes [NAME=]SIZES, such as 1,0,7 with 0 for any size, not `{}`", text);
    sizes.push_back(size);
  }
  return sizes;
}

void checkDeclared(const std::string& output, const Shape& shape, const Dims& declared) {
  bool fits =
      std::ranges::equal(declared, shape, [](int64_t size, const Sym& real) { return size == 0 || real == size; });
  require(fits, Code::Shape,
          "the output {} has the shape {}, not {}; correct --nnapi-output-shape, with 0 for a size that varies", output,
          toString(shape), declared);
}

}  // namespace

void NnapiOptions::set(std::string_view name, std::string_view value) {
  auto [port, setting] = namedValue(value);
  if (name == "feature-level") {
    int64_t level = 0;
    require(parseNumber(value, level) && level >= 1 && level <= kMaxFeatureLevel, Code::Usage,
            "--nnapi-feature-level takes 1 to {}, not `{}`; Android 10 has 3, Android 11 has 4 and Android 12 has 5 or "
            "more",
            kMaxFeatureLevel, value);
    featureLevel = static_cast<int>(level);
  } else if (name == "preference") {
    require(std::ranges::count(nnapi::kPreferences, value) > 0, Code::Usage,
            "--nnapi-preference takes one of {}, not `{}`", join(nnapi::kPreferences), value);
    preference = value;
  } else if (name == "relax-fp16") {
    relaxesFloat32 = true;
  } else if (name == "layout") {
    require(setting == "nhwc" || setting == "nchw", Code::Usage,
            "--nnapi-layout takes [NAME=]nhwc or [NAME=]nchw, not `{}`", value);
    isNhwc[port] = setting == "nhwc";
  } else {
    require(name == "output-shape", Code::Usage, "NNAPI has no option `{}`", name);
    outputShapes[port] = sizesIn(setting);
  }
}

void checkPorts(const Model& model, const NnapiOptions& options) {
  std::set<std::string> images{""};
  std::set<std::string> outputs{""};
  auto note = [&](const Value* value, const std::string& port) {
    if (value->type.rank() == 4) images.insert(port);
  };
  for (const Method& method : model) {
    for (size_t i = 0; i < method.outputs.size(); ++i) {
      if (method.outputs[i].writes) continue;
      const std::string& port = method.outputs[i].name;
      note(method.graph->outputs[i], port);
      outputs.insert(port);
      auto declared = options.outputShapes.find(options.outputShapes.contains(port) ? port : "");
      if (declared != options.outputShapes.end())
        checkDeclared(port, method.graph->outputs[i]->type.shape, declared->second);
    }
    for (size_t i = 0; i < method.inputs.size(); ++i) {
      if (method.inputs[i].role == Role::User) note(method.graph->inputs[i], method.inputs[i].name);
    }
  }
  for (const auto& [port, isNhwc] : options.isNhwc) {
    require(images.contains(port), Code::Usage,
            "--nnapi-layout names {}, which is no input or output of 4 dims; `ptec inspect` lists them", port);
    require(isNhwc || options.featureLevel > 1, Code::Usage, "NCHW needs --nnapi-feature-level 2 or more");
  }
  for (const auto& [port, shape] : options.outputShapes) {
    require(outputs.contains(port), Code::Usage,
            "--nnapi-output-shape names {}, which is no output; `ptec inspect` lists them", port);
  }
}

}  // namespace ptec
