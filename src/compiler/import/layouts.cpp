#include "compiler/import/layouts.h"

#include <set>

#include "compiler/import/python_numbers.h"
#include "compiler/ir/storages.h"
#include "compiler/ir/structure.h"
#include "support/checks.h"

namespace ptec {
namespace {

/// Neighbouring dims whose elements lie end to end, taken as one dim.
struct MergedDim {
  Sym size, stride;
  friend bool operator==(const MergedDim&, const MergedDim&) = default;
};

/// From the last dim to the first.
std::vector<MergedDim> runsOf(const MemoryLayout& layout) {
  std::vector<MergedDim> runs;
  for (size_t d = layout.sizes.size(); d-- > 0;) {
    if (layout.sizes[d] == 1) continue;
    if (!runs.empty() && layout.strides[d] == runs.back().size * runs.back().stride) {
      runs.back().size *= layout.sizes[d];
    } else {
      runs.push_back({layout.sizes[d], layout.strides[d]});
    }
  }
  return runs;
}

/// The layout that the example had, with the symbols `ones` set to 1. Symbolic strides can be equal and look different.
MemoryLayout atExample(MemoryLayout layout, const Symbols& symbols, const Shape& ones = {}) {
  for (Shape* integers : {&layout.sizes, &layout.strides}) {
    for (Sym& integer : *integers) {
      integer = integer.substitute([&](const Atom& symbol) {
        bool isOne = std::ranges::any_of(ones, [&](const Sym& one) { return one.atom()->text == symbol.text; });
        return isOne ? Sym(1) : symbols.exampleOf(symbol);
      });
    }
  }
  return layout;
}

bool isFixed(const MemoryLayout& layout) {
  return std::ranges::all_of(layout.sizes, &Sym::isConstant) && std::ranges::all_of(layout.strides, &Sym::isConstant);
}

/// Whether `base` has a view of these sizes: none of them may span two of its runs.
bool canBeViewedAs(const MemoryLayout& base, const Shape& sizes) {
  Shape ends{1};
  for (size_t d = sizes.size(); d-- > 0;) ends.push_back(ends.back() * sizes[d]);
  Sym end = 1;
  for (const MergedDim& run : runsOf(base)) {
    end *= run.size;
    if (std::ranges::count(ends, end) == 0) return false;
  }
  return true;
}

/// The smallest sets of symbols that make the copy a view when all of them are 1.
std::vector<Shape> sizesThatMakeAView(const LayoutCopy& copy, const Symbols& symbols) {
  constexpr size_t kMaxSymbols = 12;
  Shape candidates;
  for (const Shape* integers : {&copy.base.sizes, &copy.base.strides}) {
    for (const Sym& integer : *integers) {
      integer.forEachSymbol([&](const Atom& atom) {
        Sym symbol = Sym::symbol(atom.text, atom.range);
        if (atom.range.contains(1) && !Symbols::isOpaque(symbol) && std::ranges::count(candidates, symbol) == 0)
          candidates.push_back(symbol);
      });
    }
  }
  require(candidates.size() <= kMaxSymbols, Code::Unsupported, "a tensor has more than {} dynamic sizes", kMaxSymbols);
  // A call that copied although a view existed wants a certain order of elements, as `contiguous` does.
  bool takesAnyView = !canBeViewedAs(atExample(copy.base, symbols), atExample(copy.result, symbols).sizes);

  std::vector<Shape> found;
  std::vector<unsigned> masks;
  for (unsigned mask = 1; mask < 1U << candidates.size(); ++mask) {
    if (std::ranges::any_of(masks, [&](unsigned smaller) { return (mask & smaller) == smaller; })) continue;
    Shape ones;
    for (size_t i = 0; i < candidates.size(); ++i) {
      if ((mask >> i & 1U) != 0) ones.push_back(candidates[i]);
    }
    MemoryLayout base = atExample(copy.base, symbols, ones);
    MemoryLayout result = atExample(copy.result, symbols, ones);
    bool isView = runsOf(base) == runsOf(result) || (takesAnyView && canBeViewedAs(base, result.sizes));
    if (!isView) continue;
    found.push_back(std::move(ones));
    masks.push_back(mask);
  }
  return found;
}

/// The clones that the model could tell from views: it writes to one side, and then reads or keeps the other.
std::set<const Node*> observableAmong(const Graph& graph, const std::set<const Node*>& clones) {
  /// Storages that would be one if the clones between them were views.
  struct Family {
    std::vector<const Node*> clones;
    std::vector<const Value*> storages, missedAWrite;
  };
  Storages storages(graph);
  std::deque<Family> families;
  std::unordered_map<const Value*, Family*> familyOf;
  std::set<const Node*> observable;
  auto read = [&](const Value* value) {
    auto found = familyOf.find(storages.rootOf(value));
    if (found != familyOf.end() && std::ranges::count(found->second->missedAWrite, found->first) > 0)
      observable.insert(found->second->clones.begin(), found->second->clones.end());
  };
  for (const Node* node : graph.nodes) {
    node->forEachInput(read);
    if (!node->inPlace && !clones.contains(node)) continue;
    const Value* root = storages.rootOf(node->input());
    Family*& family = familyOf[root];
    if (!family) family = &families.emplace_back(Family{.storages = {root}});
    if (node->inPlace) {
      family->missedAWrite = family->storages;
      std::erase(family->missedAWrite, root);
    } else {
      family->clones.push_back(node);
      family->storages.push_back(node->result());
      familyOf[node->result()] = family;
    }
  }
  std::ranges::for_each(graph.outputs, read);
  std::ranges::for_each(graph.inputs, read);
  return observable;
}

}  // namespace

bool isContiguous(const MemoryLayout& layout, const Symbols& symbols) {
  std::vector<MergedDim> runs = runsOf(atExample(layout, symbols));
  return runs.empty() || (runs.size() == 1 && runs[0].stride == 1);
}

bool isSameLayout(const MemoryLayout& a, const MemoryLayout& b) { return a.sizes == b.sizes && runsOf(a) == runsOf(b); }

std::optional<bool> sharesMemory(const MemoryLayout& base, const MemoryLayout& result, const Symbols& symbols) {
  // The exporter's guards keep every call on the side that the example took.
  MemoryLayout before = atExample(base, symbols);
  MemoryLayout after = atExample(result, symbols);
  if (runsOf(base) == runsOf(result) || runsOf(before) == runsOf(after)) return true;
  if (isFixed(before) && isFixed(after) && product(before.sizes) == product(after.sizes)) return false;
  return std::nullopt;
}

void checkLayoutCopies(Graph& graph, std::span<const LayoutCopy> copies, const Symbols& symbols) {
  if (std::ranges::none_of(graph.nodes, &Node::inPlace)) return;
  auto isKnown = [&](const LayoutCopy& copy) { return sharesMemory(copy.base, copy.result, symbols).has_value(); };
  std::set<const Node*> doubtful;
  for (const LayoutCopy& copy : copies) {
    if (!isKnown(copy) || !sizesThatMakeAView(copy, symbols).empty()) doubtful.insert(copy.clone);
  }
  std::set<const Node*> observable = observableAmong(graph, doubtful);
  for (const LayoutCopy& copy : copies) {
    if (!observable.contains(copy.clone)) continue;
    auto firstAdded = std::ssize(graph.nodes);
    if (isKnown(copy)) {
      PythonNumbers numbers(graph, copy.clone->loc);
      for (const Shape& ones : sizesThatMakeAView(copy, symbols)) {
        Sym distance = 0;
        for (const Sym& size : ones) distance += max(size - 1, 1 - size);
        std::string condition = join(ones, " or ", [](const Sym& size) { return format("{} != 1", size); });
        numbers.assertTrue(distance, format("{}{}, so that this call copies", kAssumptionPrefix, condition));
      }
    } else {
      const char* reason =
          "the archive does not tell whether this gives a view or a copy, and the model writes to one of the two "
          "tensors; use view() or clone() here";
      graph.addNode(graph.ops()[kUnsupported], {reason, Operands()}, {}, copy.clone->loc).pinned = true;
    }
    std::rotate(std::ranges::find(graph.nodes, copy.clone) + 1, graph.nodes.begin() + firstAdded, graph.nodes.end());
  }
}

}  // namespace ptec
