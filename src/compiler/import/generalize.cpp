#include "compiler/import/generalize.h"

#include <map>
#include <numeric>
#include <set>

#include "ptec/compiler/import/trace.h"

namespace ptec {
namespace {

/// What one integer is in each trace.
using Samples = std::vector<int64_t>;

/// Two examples fit any line, so a third has to check it.
constexpr size_t kMinSizes = 3;

void requireSame(bool holds, std::string_view what) {
  require(holds, Code::Unsupported,
          "{} between the examples, so one trace cannot serve them all; capture each size on its own, or export the "
          "model with torch.export",
          what);
}

/// An argument without its integers.
std::string outlineOf(Arg arg) {
  arg.forEachSym([](Sym& integer) { integer = 0; });
  return toString(arg, [](const Operand& tensor) { return '%' + static_cast<const Value&>(tensor).name; });
}

class Generalizer {
 public:
  explicit Generalizer(std::span<Method> traces) : traces_(traces), graph_(*traces[0].graph) {}

  void run() {
    for (const Method& trace : traces_) {
      requireSame(trace.graph->nodes.size() == graph_.nodes.size() && trace.inputs.size() == graph_.inputs.size() &&
                      trace.outputNesting == traces_[0].outputNesting &&
                      std::ranges::equal(trace.graph->outputs, graph_.outputs, {}, &Value::name, &Value::name),
                  "the calls differ");
    }
    for (size_t i = 0; i < graph_.inputs.size(); ++i) {
      if (traces_[0].inputs[i].role == Role::User) {
        generalizeInput(i);
      } else {
        compareConstant(i);
      }
    }
    for (size_t i = 0; i < graph_.nodes.size(); ++i) locate(graph_.nodes[i]->loc, [&] { generalizeNode(i); });
  }

 private:
  Samples sample(FunctionRef<Sym(const Graph&)> integerIn) const {
    Samples samples;
    for (const Method& trace : traces_) samples.push_back(integerIn(*trace.graph).fixed());
    return samples;
  }

  Samples evaluate(const Sym& size) const {
    Samples samples;
    for (size_t trace = 0; trace < traces_.size(); ++trace) {
      auto valueOf = [&](const Atom& symbol) { return symbols_.at(symbol.text)[trace]; };
      samples.push_back(size.substitute(valueOf).fixed());
    }
    return samples;
  }

  void learn(const Sym& size) {
    if (!size.isConstant() && std::ranges::count(sizes_, size) == 0) sizes_.push_back(size);
  }

  /// `scale * basis + offset`, if that gives `samples`.
  std::optional<Sym> fit(const Sym& basis, const Samples& samples) const {
    Samples x = evaluate(basis);
    if (std::set(x.begin(), x.end()).size() < kMinSizes) return std::nullopt;
    size_t other = std::ranges::find_if(x, [&](int64_t each) { return each != x[0]; }) - x.begin();
    Sym scale = (Sym(samples[other]) - samples[0]) / (x[other] - x[0]);
    Sym line = (basis - x[0]) * scale + samples[0];
    return evaluate(line) == samples ? std::optional(line) : std::nullopt;
  }

  /// A constant, a size seen so far, or a linear function of one such size, if that gives `samples`.
  std::optional<Sym> explainLinearly(const Samples& samples) const {
    if (std::ranges::count(samples, samples[0]) == std::ssize(samples)) return samples[0];
    for (const Sym& size : sizes_) {
      if (evaluate(size) == samples) return size;
    }
    for (const Sym& size : sizes_) {
      if (std::optional<Sym> line = fit(size, samples)) return line;
    }
    return std::nullopt;
  }

  /// The same, or failing that a linear function of the product of two sizes.
  std::optional<Sym> explain(const Samples& samples) const {
    if (std::optional<Sym> linear = explainLinearly(samples)) return linear;
    for (size_t i = 0; i < sizes_.size(); ++i) {
      for (size_t j = 0; j <= i; ++j) {
        if (std::optional<Sym> line = fit(sizes_[i] * sizes_[j], samples)) return line;
      }
    }
    return std::nullopt;
  }

  Sym newDim(Samples samples) {
    int64_t step = 0;
    for (int64_t size : samples) step = std::gcd(step, size - samples[0]);
    int64_t offset = samples[0] % step;
    for (int64_t& size : samples) size /= step;
    std::string name = format("s{}", symbols_.size());
    Sym symbol = Sym::symbol(name, {std::ranges::min(samples), std::ranges::max(samples)});
    symbols_[name] = std::move(samples);
    learn(symbol * step + offset);
    learn(symbol);
    return symbol * step + offset;
  }

  void generalizeInput(size_t position) {
    Type& type = graph_.inputs[position]->type;
    const std::string& name = traces_[0].inputs[position].name;
    for (const Method& trace : traces_) {
      const Type& other = trace.graph->inputs[position]->type;
      require(other.dtype == type.dtype && other.rank() == type.rank(), Code::Input,
              "the examples give `{}` as both {} and {}; only sizes may differ", name, type, other);
    }
    for (int d = 0; d < type.rank(); ++d) {
      Samples sizes = sample([&](const Graph& graph) { return graph.inputs[position]->type.shape[d]; });
      std::optional<Sym> known = explainLinearly(sizes);
      require(known || std::set(sizes.begin(), sizes.end()).size() >= kMinSizes, Code::Input,
              "dim {} of `{}` differs between the examples; to be dynamic it needs {} sizes: its smallest, its largest "
              "and one between",
              d, name, kMinSizes);
      type.shape[d] = known ? *known : newDim(std::move(sizes));
    }
  }

  void compareConstant(size_t position) const {
    if (graph_.inputs[position]->uses == 0) return;
    const Constant& first = *traces_[0].inputs[position].data;
    for (const Method& trace : traces_.subspan(1)) {
      const ConstantPtr& other = trace.inputs[position].data;
      requireSame(other && other->identity() == first.identity(), "a constant tensor differs");
    }
  }

  void generalizeArgument(size_t node, size_t position) {
    Arg& arg = graph_.nodes[node]->arguments[position];
    std::string_view name = graph_.nodes[node]->op->params[position].name;
    std::vector<Samples> integers;
    for (const Method& trace : traces_) {
      const Arg& other = trace.graph->nodes[node]->arguments[position];
      requireSame(outlineOf(other) == outlineOf(arg), format("the argument `{}` differs", name));
      size_t next = 0;
      other.forEachSym([&](const Sym& integer) {
        if (next == integers.size()) integers.emplace_back();
        integers[next++].push_back(integer.fixed());
      });
    }
    auto samples = integers.begin();
    arg.forEachSym([&](Sym& integer) {
      std::optional<Sym> known = explain(*samples);
      requireSame(known.has_value(), format("`{}` is {}, and follows no size,", name, join(*samples, " or ")));
      integer = *known;
      ++samples;
    });
  }

  void generalizeNode(size_t position) {
    Node& node = *graph_.nodes[position];
    for (const Method& trace : traces_) {
      const Node& other = *trace.graph->nodes[position];
      requireSame(other.op == node.op && other.inPlace == node.inPlace && other.results.size() == node.results.size(),
                  "the calls differ");
    }
    for (size_t i = 0; i < node.arguments.size(); ++i) generalizeArgument(position, i);

    Types types = typesOfCall(graph_, *node.op, node.arguments);
    for (size_t r = 0; r < std::min(types.size(), node.results.size()); ++r) {
      if (node.result(r)->uses == 0 && node.results.size() > 1) continue;
      const Shape& shape = types[r].shape;
      for (int d = 0; d < types[r].rank(); ++d) {
        bool isKnown = true;
        shape[d].forEachSymbol([&](const Atom& symbol) { isKnown &= symbols_.contains(symbol.text); });
        Samples sizes = sample([&](const Graph& graph) {
          const Type& recorded = graph.nodes[position]->result(r)->type;
          requireSame(recorded.rank() == types[r].rank(), "a result's rank differs");
          return recorded.shape[d];
        });
        requireSame(isKnown && evaluate(shape[d]) == sizes, "a result's size does not follow the inputs'");
        learn(shape[d]);
      }
      node.result(r)->type.shape = shape;
    }
  }

  std::span<Method> traces_;
  Graph& graph_;
  std::map<std::string, Samples> symbols_;
  /// Every varying size so far, in order of appearance.
  std::vector<Sym> sizes_;
};

}  // namespace

void generalize(std::span<Method> traces) {
  if (traces.size() > 1) Generalizer(traces).run();
}

}  // namespace ptec
