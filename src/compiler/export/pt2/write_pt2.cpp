#include "ptec/compiler/export/pt2/write_pt2.h"

#include "compiler/export/pt2/graph_writer.h"
#include "compiler/export/pt2/to_aten.h"
#include "compiler/ir/structure.h"
#include "ptec/compiler/import/tree.h"
#include "support/zip_writer.h"

namespace ptec {
namespace {

/// An archive, whose entries all lie in one top folder.
class Archive {
 public:
  explicit Archive(Sink& sink) : zip_(sink) {
    add("archive_format", "pt2");
    add("archive_version", "0");
    add("byteorder", "little");
    add(".data/version", "6\n");
  }

  void add(std::string_view path, std::span<const Bytes> parts) { zip_.add(format("model/{}", path), parts); }
  void add(std::string_view path, std::string_view contents) { add(path, std::array{bytesOf(contents)}); }
  uint64_t finish() { return zip_.finish(); }

 private:
  ZipWriter zip_;
};

class ExportedProgramWriter {
 public:
  ExportedProgramWriter(const Method& method, std::string name, Archive& archive)
      : method_(method), name_(std::move(name)), archive_(archive) {}

  void run() {
    addInputs();
    graph_.addNodes(*method_.graph);
    archive_.add(format("models/{}.json", name_), describeProgram());
    archive_.add(format("data/sample_inputs/{}.pt", name_), "");
    addPayloads("weights", "weight", weights_);
    addPayloads("constants", "tensor", constants_);
  }

 private:
  void addLifted(const std::string& node, const Input& input) {
    bool isConstant = input.role == Role::Constant;
    bool isParameter = input.role == Role::Parameter;
    std::string_view kind = "buffer";
    if (isConstant) kind = "tensor_constant";
    if (isParameter) kind = "parameter";
    inputSpecs_.object([&] {
      inputSpecs_.key(kind).object([&] {
        inputSpecs_.key("arg").raw(tensorCalled(node));
        inputSpecs_.field(format("{}_name", kind), input.name);
        if (kind == "buffer") inputSpecs_.field("persistent", true);
      });
    });
    std::vector<Input>& tensors = isConstant ? constants_ : weights_;
    tensors.push_back(input);
  }

  /// In the order that PyTorch gives them.
  void addInputs() {
    const Values& values = method_.graph->inputs;
    for (Role role : {Role::Parameter, Role::Buffer, Role::State, Role::Constant}) {
      for (size_t i = 0; i < values.size(); ++i) {
        const Input& input = method_.inputs[i];
        if (input.role == role) addLifted(graph_.addInput(*values[i], input.name), input);
      }
    }
    for (const ConstantPtr& constant : constantsOf(*method_.graph)) {
      std::string name = graph_.addInput(*constant);
      addLifted(name, {name, Role::Constant, constant});
    }
    for (size_t i = 0; i < values.size(); ++i) {
      if (method_.inputs[i].role != Role::User) continue;
      for (const Sym& size : values[i]->type.shape)
        size.forEachSymbol([&](const Atom& symbol) { program_.sizes.declareInput(symbol); });
      userInputs_.push_back(method_.inputs[i].name);
      std::string tensor = tagged("as_tensor", tensorCalled(graph_.addInput(*values[i], userInputs_.back())));
      inputSpecs_.raw(tagged("user_input", tagged("arg", tensor)));
    }
  }

  void describeWrite(JsonWriter& specs, const Value* output, size_t target) const {
    bool writesUserInput = method_.inputs[target].role == Role::User;
    specs.object([&] {
      specs.key(writesUserInput ? "user_input_mutation" : "buffer_mutation").object([&] {
        specs.key("arg").raw(tensorCalled(graph_.nameOf(output)));
        if (writesUserInput) {
          specs.field("user_input_name", graph_.nameOf(method_.graph->inputs[target]));
        } else {
          specs.field("buffer_name", method_.inputs[target].name);
        }
      });
    });
  }

  /// PyTorch wants the writes first. Gives the outputs in that order.
  Values describeOutputs(JsonWriter& specs) const {
    const Values& outputs = method_.graph->outputs;
    Values ordered;
    for (size_t i = 0; i < outputs.size(); ++i) {
      std::optional<size_t> target = method_.outputs[i].writes;
      if (!target) continue;
      ordered.push_back(outputs[i]);
      describeWrite(specs, outputs[i], *target);
    }
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (method_.outputs[i].writes) continue;
      ordered.push_back(outputs[i]);
      std::string tensor = tagged("as_tensor", tensorCalled(graph_.nameOf(outputs[i])));
      specs.raw(tagged("user_output", tagged("arg", tensor)));
    }
    return ordered;
  }

  /// The parameters of `forward`, from the names of their first tensors. None if Python would not take them.
  std::vector<std::string> argumentNames(const TreeSpec& call) const {
    std::vector<std::string> names;
    size_t leaf = 0;
    for (const TreeSpec& argument : call.children[0].children) {
      if (argument.leafCount() == 0) return {};
      names.emplace_back(split(userInputs_[leaf], ".")[0]);
      leaf += argument.leafCount();
    }
    names.insert(names.end(), call.children[1].keys.begin(), call.children[1].keys.end());
    auto isUsable = [&](const std::string& name) {
      return !name.empty() && !std::isdigit(static_cast<unsigned char>(name[0])) && name != "self" &&
             std::ranges::all_of(name, [](unsigned char c) { return std::isalnum(c) || c == '_'; }) &&
             std::ranges::count(names, name) == 1;
    };
    return std::ranges::all_of(names, isUsable) ? names : std::vector<std::string>();
  }

  void describeCall(JsonWriter& json) const {
    auto [inputs, outputs] = callNesting(method_);
    json.object([&] {
      json.field("fqn", "");
      json.key("signature").object([&] {
        json.key("inputs").raw("[]");
        json.key("outputs").raw("[]");
        json.field("in_spec", inputs);
        json.field("out_spec", outputs);
        json.key("forward_arg_names").array(argumentNames(TreeSpec::parse(inputs)));
      });
    });
  }

  std::string describeProgram() const {
    JsonWriter json, outputSpecs, call;
    Values outputs = describeOutputs(outputSpecs);
    describeCall(call);
    json.object([&] {
      json.key("graph_module").object([&] {
        graph_.write(json.key("graph"), outputs);
        json.key("signature")
            .raw(format(R"({{"input_specs":[{}],"output_specs":[{}]}})", inputSpecs_.text(), outputSpecs.text()));
        json.key("module_call_graph").raw('[' + call.text() + ']');
        json.key("metadata").raw("{}");
        json.key("treespec_namedtuple_fields").raw("{}");
      });
      json.key("opset_version").raw(R"({"aten":10})");
      program_.sizes.writeRanges(json.key("range_constraints"));
      json.key("schema_version").raw(R"({"major":8,"minor":20})");
      json.key("verifiers").raw(R"(["TRAINING"])");
      json.key("guards_code").raw("[]");
    });
    return json.text();
  }

  void addPayloads(std::string_view folder, std::string_view prefix, const std::vector<Input>& tensors) {
    JsonWriter config;
    std::unordered_map<const Constant*, std::string> paths;
    for (const Input& tensor : tensors) {
      // Tied weights share an entry, but state must not.
      std::string own;
      std::string& path = tensor.role == Role::State ? own : paths[tensor.data.get()];
      if (path.empty()) {
        path = format("{}_{}", prefix, &tensor - tensors.data());
        archive_.add(format("data/{}/{}", folder, path), tensor.data->load().data.text());
      }
      config.key(tensor.name).object([&] {
        config.field("path_name", path);
        config.field("is_param", tensor.role == Role::Parameter);
        config.field("use_pickle", false);
        program_.sizes.writeType(config.key("tensor_meta"), tensor.data->type());
      });
    }
    archive_.add(format("data/{0}/{1}_{0}_config.json", folder, name_), tagged("config", '{' + config.text() + '}'));
  }

  const Method& method_;
  std::string name_;
  Archive& archive_;
  ProgramScope program_;
  GraphWriter graph_{program_};
  JsonWriter inputSpecs_;
  std::vector<Input> weights_, constants_;
  std::vector<std::string> userInputs_;
};

/// A method that takes and gives what the callers of `original` do, and is one call to the delegate `name`.
Method callOfDelegate(const Method& original, const std::string& name) {
  Method method{.graph = original.graph->sibling()};
  Operands operands;
  for (size_t i = 0; i < original.inputs.size(); ++i) {
    if (original.inputs[i].role != Role::User) continue;
    method.inputs.push_back(original.inputs[i]);
    operands.push_back(method.graph->addInput(original.graph->inputs[i]->type));
  }
  Types results;
  for (size_t i = 0; i < original.outputs.size(); ++i) {
    if (original.outputs[i].writes) continue;
    method.outputs.push_back(original.outputs[i]);
    results.push_back(original.graph->outputs[i]->type);
  }
  Graph& graph = *method.graph;
  graph.outputs = graph.addNode(graph.ops()[kDelegate], {"", operands, name, ""}, results, nullptr).results;
  std::tie(method.inputNesting, method.outputNesting) = callNesting(original);
  return method;
}

}  // namespace

/// If a nesting has leaves that the method has dropped because they are not tensors, a flat one takes its place.
std::pair<std::string, std::string> callNesting(const Method& method) {
  std::string inputs = method.inputNesting;
  std::string outputs = method.outputNesting;
  size_t count = std::ranges::count(method.inputs, Role::User, &Input::role);
  TreeSpec call = inputs.empty() ? TreeSpec() : TreeSpec::parse(inputs);
  if (call.children.size() != 2 || call.leafCount() != count)
    inputs = TreeSpec::ofArguments(std::vector<TreeSpec>(count)).text();
  count = std::ranges::count_if(method.outputs, [](const Output& output) { return !output.writes; });
  if (outputs.empty() || TreeSpec::parse(outputs).leafCount() != count) outputs = nestingOfOutputs("", count).text();
  return {inputs, outputs};
}

uint64_t writePt2(const Method& method, Sink& sink) {
  Archive archive(sink);
  ExportedProgramWriter(toAten(method), "model", archive).run();
  return archive.finish();
}

void PackageNames::check() const {
  for (const std::string& name : {model, backend}) {
    bool isPlain = std::ranges::all_of(name, [](unsigned char c) { return std::isalnum(c) || c == '_'; });
    require(isPlain && !name.empty(), Code::Usage,
            "a model's name and a backend's id take only letters, digits and _, not `{}`", name);
  }
}

uint64_t writeDelegatePt2(const Method& method, const PackageNames& names, std::span<const PackagedFile> files,
                          Sink& sink) {
  names.check();
  Archive archive(sink);
  Method original = toAten(method);
  ExportedProgramWriter(original, names.model, archive).run();
  ExportedProgramWriter(callOfDelegate(original, names.ofDelegate()), names.ofDelegate(), archive).run();
  for (const PackagedFile& file : files)
    archive.add(format("data/aotinductor/{}/{}", names.ofDelegate(), file.name), file.parts);
  return archive.finish();
}

}  // namespace ptec
