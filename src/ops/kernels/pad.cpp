// Padding with a tensor's own elements, and the pixel shuffles.
#include "ops/kernels/families.h"
#include "ops/kernels/strided.h"
#include "ops/kernels/words.h"

namespace ptec {
namespace {

enum class Edge : uint8_t { Reflect, Replicate };

template <Edge edge, int count>
Types inferEdgePad(const Args& a) {
  const Shape& amounts = a.syms("padding");
  Type type = likeSelf(a)[0];
  check(std::ssize(amounts) == 2 * count && type.rank() >= count, "{} cannot be padded by {}", type, amounts);
  for (size_t i = 0; i < count; ++i) {
    Sym& size = type.shape[type.shape.size() - 1 - i];
    const Sym &before = amounts[2 * i], &after = amounts[2 * i + 1];
    bool fits = edge == Edge::Replicate || mayBeAtMost(max(before, after), size - 1);
    check(fits && mayBeAtMost(1, size) && mayBeAtMost(1, size + before + after),
          "a dim of size {} cannot be padded by {} and {}", size, before, after);
    size += before + after;
  }
  return {type};
}

void padEdges(const Kernel& k, Edge edge) {
  const Tensor &input = k.input(), &out = k.out();
  if (out.numel() == 0) return;
  Dims amounts = k.integers("padding");
  Dims strides = contiguousStrides(input.sizes);
  int last = out.rank() - 1;
  auto source = [&](int dim, int64_t position) {
    int pair = 2 * (last - dim);
    if (pair >= amounts.size()) return position;
    int64_t end = input.sizes[dim] - 1;
    int64_t at = position - amounts[pair];
    return edge == Edge::Reflect ? end - std::abs(end - std::abs(at)) : std::clamp<int64_t>(at, 0, end);
  };

  // The interior of a row is copied as one run, and its padding an element at a time.
  int64_t length = out.sizes[last];
  int64_t interior = std::clamp<int64_t>(amounts[0], 0, length);
  int64_t interiorEnd = std::clamp(amounts[0] + input.sizes[last], interior, length);
  auto* columns = k.scratch<int64_t>(length);
  for (int64_t x = 0; x < length; ++x) columns[x] = source(last, x);
  Dims rows = out.sizes;
  rows.pop_back();
  Dims index = Dims::filled(last, 0);
  int64_t next = 0;
  do {
    int64_t start = 0;
    for (int d = 0; d < last; ++d) start += source(d, index[d]) * strides[d];
    withWordOf(out.dtype, [&]<class Word>(Word) {
      const Word* from = input.as<Word>() + start;
      Word* to = out.as<Word>() + next;
      for (int64_t x = 0; x < interior; ++x) to[x] = from[columns[x]];
      if (interior < interiorEnd) std::copy_n(from + columns[interior], interiorEnd - interior, to + interior);
      for (int64_t x = interiorEnd; x < length; ++x) to[x] = from[columns[x]];
    });
    next += length;
  } while (advance(index, rows));
}

template <Edge edge, int count>
constexpr OpDef edgePad(std::string_view schema, std::string_view out) {
  return {.schema = schema, .out = out, .traits = Moves, .infer = inferEdgePad<edge, count>, .kernel = [](Kernel& k) {
            padEdges(k, edge);
          }};
}

/// `spreads` moves channels into the plane; otherwise the plane moves into channels.
template <bool spreads>
Types inferPixelShuffle(const Args& a) {
  Sym factor = a.all()[1].as<Sym>().fixed();
  Type type = likeSelf(a)[0];
  check(type.rank() >= 3 && mayBeAtMost(1, factor), "the pixels of {} cannot be shuffled by {}", type, factor);
  for (int d = type.rank() - 3; d < type.rank(); ++d) {
    bool isChannels = d == type.rank() - 3;
    bool shrinks = isChannels == spreads;
    Sym& size = type.shape[d];
    Sym by = isChannels ? factor * factor : factor;
    check(!shrinks || mayEqual(size % by, 0), "a dim of size {} cannot be divided by {}", size, by);
    size = shrinks ? size / by : size * by;
  }
  return {type};
}

template <bool spreads>
void pixelShuffle(Kernel& k) {
  if (k.out().numel() == 0) return;
  int64_t factor = k.all()[1].as<Sym>().fixed();
  Tensor deep = spreads ? k.input() : k.out();
  deep.sizes = {deep.sizes.product(0, deep.rank() - 2) / (factor * factor), factor, factor, deep.size(-2),
                deep.size(-1)};
  Strided interleaved = Strided(deep).permute({0, 3, 1, 4, 2});
  if (spreads) {
    interleaved.read(k.out());
  } else {
    interleaved.write(k.input());
  }
}

constexpr OpDef kPads[] = {
    edgePad<Edge::Reflect, 1>("aten::reflection_pad1d(Tensor self, SymInt[2] padding) -> Tensor",
                              "reflection_pad1d.out"),
    edgePad<Edge::Reflect, 2>("aten::reflection_pad2d(Tensor self, SymInt[4] padding) -> Tensor",
                              "reflection_pad2d.out"),
    edgePad<Edge::Reflect, 3>("aten::reflection_pad3d(Tensor self, SymInt[6] padding) -> Tensor",
                              "reflection_pad3d.out"),
    edgePad<Edge::Replicate, 1>("aten::replication_pad1d(Tensor self, SymInt[2] padding) -> Tensor",
                                "replication_pad1d.out"),
    edgePad<Edge::Replicate, 2>("aten::replication_pad2d(Tensor self, SymInt[4] padding) -> Tensor",
                                "replication_pad2d.out"),
    edgePad<Edge::Replicate, 3>("aten::replication_pad3d(Tensor self, SymInt[6] padding) -> Tensor",
                                "replication_pad3d.out"),
    {.schema = "aten::pixel_shuffle(Tensor self, int upscale_factor) -> Tensor",
     .out = "pixel_shuffle.out",
     .traits = Moves,
     .infer = inferPixelShuffle</*spreads=*/true>,
     .kernel = pixelShuffle</*spreads=*/true>},
    {.schema = "aten::pixel_unshuffle(Tensor self, int downscale_factor) -> Tensor",
     .out = "pixel_unshuffle.out",
     .traits = Moves,
     .infer = inferPixelShuffle</*spreads=*/false>,
     .kernel = pixelShuffle</*spreads=*/false>},
};

}  // namespace

std::span<const OpDef> padKernels() { return kPads; }

}  // namespace ptec
