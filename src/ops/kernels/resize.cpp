// Resizing planes, adaptive average pools included. Along each dim an output is a weighted sum of a run of inputs.
#include <cmath>

#include "ops/kernels/families.h"
#include "ptec/ops/kernel.h"

namespace ptec {
namespace {

enum class Filter : uint8_t { Nearest, Linear, Triangle, Box };

/// The factor given for the rows (0) or the columns (1); not positive if there is none.
double factorOf(const Args& a, int dim) {
  if (a.has("scale_factors")) return a.arg("scale_factors").as<std::vector<double>>()[dim];
  std::string_view name = dim == 0 ? "scales_h" : "scales_w";
  return a.has(name) ? a.number(name) : 0;
}

Types inferResize(const Args& a) {
  constexpr double kMaxSize = 0x1p53;
  Type type = likeSelf(a)[0];
  check(type.rank() == 3 || type.rank() == 4, "{} is not a stack of planes", type);
  bool bySizes = a.has("output_size");
  check(bySizes != a.has("scale_factors") &&
            (bySizes ? a.syms("output_size").size() : a.arg("scale_factors").as<std::vector<double>>().size()) == 2,
        "resizing planes needs either two sizes or two factors");
  for (int d = 0; d < 2; ++d) {
    Sym& size = type.shape[type.rank() - 2 + d];
    check(mayBeAtMost(1, size), "the empty planes of {} cannot be resized", a.self());
    double scaled = bySizes ? 0 : static_cast<double>(size.fixed()) * factorOf(a, d);
    check(scaled >= 0 && scaled < kMaxSize, "a tensor cannot be resized by {}", factorOf(a, d));
    size = bySizes ? a.syms("output_size")[d] : Sym(static_cast<int64_t>(scaled));
    check(mayBeAtMost(0, size), "a plane cannot have the size {}", size);
  }
  return {type};
}

Types inferInterpolation(const Args& a) {
  checkFloat(a.self());
  return inferResize(a);
}

/// The run of inputs that each output along one dim reads, and their weights.
template <class T>
class Runs {
 public:
  struct Run {
    int64_t first, count;
    T* weights;
    /// 0 where one input stands in for both neighbours. PyTorch weighs it twice, which shows on an infinity.
    int64_t step = 1;
  };

  Runs(const Kernel& k, int dim, Filter filter)
      : inputs_(k.input().size(dim - 2)),
        outputs_(k.out().size(dim - 2)),
        alignsCorners_(k.has("align_corners") && k.flag("align_corners")),
        runs_(k.scratch<Run>(outputs_)) {
    if (alignsCorners_) {
      step_ = outputs_ > 1 ? T(inputs_ - 1) / T(outputs_ - 1) : 0;
    } else {
      step_ = factorOf(k, dim) > 0 && inputs_ != outputs_ ? T(1 / factorOf(k, dim)) : T(inputs_) / T(outputs_);
    }
    int64_t longest = filter == Filter::Box ? 0 : inside(2 * step_) + 3;
    T* weights = k.scratch<T>((Sym(longest) * outputs_).fixed());
    for (int64_t i = 0; i < outputs_; ++i) {
      Run& run = runs_[i];
      run = {.first = 0, .count = 1, .weights = weights + i * longest};
      switch (filter) {
        case Filter::Nearest: nearest(i, run); break;
        case Filter::Linear: linear(i, run); break;
        case Filter::Triangle: triangle(i, run, longest); break;
        case Filter::Box: box(i, run); break;
      }
    }
  }

  const Run& operator[](int64_t output) const { return runs_[output]; }

 private:
  int64_t inside(T position) const {
    if (position >= T(inputs_ - 1)) return inputs_ - 1;
    return position > 0 ? static_cast<int64_t>(position) : 0;
  }

  void nearest(int64_t i, Run& run) const {
    run.first = inside(T(i) * step_);
    run.weights[0] = 1;
  }

  void linear(int64_t i, Run& run) const {
    T source = std::max<T>(alignsCorners_ ? T(i) * step_ : (T(i) + T(0.5)) * step_ - T(0.5), 0);
    run.first = inside(source);
    run.count = inputs_ != outputs_ ? 2 : 1;
    run.step = run.first + 1 < inputs_ ? 1 : 0;
    run.weights[1] = run.count == 2 ? std::min<T>(source - T(run.first), 1) : 0;
    run.weights[0] = 1 - run.weights[1];
  }

  void triangle(int64_t i, Run& run, int64_t longest) const {
    T center = (T(i) + T(0.5)) * step_;
    T radius = std::max<T>(step_, 1);
    T total = 0;
    run.first = inside(center - radius + T(0.5));
    run.count = std::clamp<int64_t>(inside(center + radius - T(0.5)) + 1 - run.first, 1, longest);
    for (int64_t j = 0; j < run.count; ++j) {
      run.weights[j] = std::max<T>(1 - std::abs(T(run.first + j) - center + T(0.5)) / radius, 0);
      total += run.weights[j];
    }
    for (int64_t j = 0; j < run.count && total > 0; ++j) run.weights[j] /= total;
  }

  void box(int64_t i, Run& run) const {
    run.first = (Sym(i) * inputs_).fixed() / outputs_;
    run.count = ceilDiv(Sym(i + 1) * inputs_, outputs_).fixed() - run.first;
  }

  int64_t inputs_, outputs_;
  bool alignsCorners_;
  Run* runs_;
  T step_;
};

/// Adds first and divides last, as PyTorch does, so that the mean of ones is one.
template <class T>
T meanOfBox(const T* first, int64_t height, int64_t width, int64_t rowStride) {
  T sum = 0;
  for (int64_t y = 0; y < height; ++y) {
    for (int64_t x = 0; x < width; ++x) sum += first[y * rowStride + x];
  }
  return sum / T(height) / T(width);
}

template <class T>
void resizePlanes(const Kernel& k, Filter filter) {
  Runs<T> rows(k, 0, filter), columns(k, 1, filter);
  const T* input = elements<T>(k, k.input());
  Result<T> result(k);
  int64_t height = k.input().size(-2), width = k.input().size(-1);
  int64_t outRows = k.out().size(-2), length = k.out().size(-1);
  k.forRanges(k.out().numel() / length, 4 * length, [&](int64_t begin, int64_t end) {
    for (int64_t line = begin; line < end; ++line) {
      const auto& row = rows[line % outRows];
      T* out = result.data() + line * length;
      const T* top = input + (line / outRows * height + row.first) * width;
      if (filter == Filter::Box) {
        for (int64_t x = 0; x < length; ++x)
          out[x] = meanOfBox(top + columns[x].first, row.count, columns[x].count, width);
        continue;
      }
      for (int64_t y = 0; y < row.count; ++y) {
        const T* source = top + y * row.step * width;
        for (int64_t x = 0; x < length; ++x) {
          const auto& column = columns[x];
          T sum = source[column.first] * column.weights[0];
          for (int64_t j = 1; j < column.count; ++j) sum += source[column.first + j * column.step] * column.weights[j];
          out[x] = y == 0 ? sum * row.weights[0] : out[x] + sum * row.weights[y];
        }
      }
    }
  });
}

/// Converting a large image to float would take longer than picking a few of its bytes.
void pickNearestBytes(const Kernel& k) {
  Runs<float> rows(k, 0, Filter::Nearest), columns(k, 1, Filter::Nearest);
  int64_t height = k.input().size(-2), width = k.input().size(-1);
  int64_t outRows = k.out().size(-2), length = k.out().size(-1);
  k.forRanges(k.out().numel() / length, length, [&](int64_t begin, int64_t end) {
    for (int64_t line = begin; line < end; ++line) {
      const auto* source = k.input().as<uint8_t>() + (line / outRows * height + rows[line % outRows].first) * width;
      auto* out = k.out().as<uint8_t>() + line * length;
      for (int64_t x = 0; x < length; ++x) out[x] = source[columns[x].first];
    }
  });
}

template <Filter filter>
void resize(Kernel& k) {
  if (k.out().numel() == 0) return;
  if (k.out().dtype == DType::U8) {
    pickNearestBytes(k);
  } else if (k.out().dtype == DType::F64) {
    resizePlanes<double>(k, filter);
  } else {
    resizePlanes<float>(k, filter);
  }
}

/// As in PyTorch, the only integers are bytes.
Types inferNearest(const Args& a) { return a.self().dtype == DType::U8 ? inferResize(a) : inferInterpolation(a); }

constexpr OpDef kResizes[] = {
    {.schema = "aten::upsample_nearest2d.vec(Tensor input, SymInt[]? output_size, float[]? scale_factors) -> Tensor",
     .out = "upsample_nearest2d.vec_out",
     .infer = inferNearest,
     .kernel = resize<Filter::Nearest>},
    {.schema = "aten::upsample_bilinear2d.vec(Tensor input, SymInt[]? output_size, bool align_corners, float[]? "
               "scale_factors) -> Tensor",
     .out = "upsample_bilinear2d.vec_out",
     .infer = inferInterpolation,
     .kernel = resize<Filter::Linear>},
    {.schema = "aten::_upsample_bilinear2d_aa(Tensor self, SymInt[2] output_size, bool align_corners, float? "
               "scales_h=None, float? scales_w=None) -> Tensor",
     .out = "_upsample_bilinear2d_aa.out",
     .infer = inferInterpolation,
     .kernel = resize<Filter::Triangle>},
    {.schema = "aten::_adaptive_avg_pool2d(Tensor self, SymInt[2] output_size) -> Tensor",
     .out = "_adaptive_avg_pool2d.out",
     .infer = inferInterpolation,
     .kernel = resize<Filter::Box>},
};

}  // namespace

std::span<const OpDef> resizeKernels() { return kResizes; }

}  // namespace ptec
