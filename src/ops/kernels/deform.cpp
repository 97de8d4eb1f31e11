// The sampling behind a deformable convolution. Channels come last, so that a sample blends four whole vectors.
#include <cmath>

#include "ops/kernels/families.h"
#include "ptec/ops/kernel.h"

namespace ptec {
namespace {

Types inferSamplePixels(const Args& a) {
  const Type &images = a.self(), &rows = a.type("rows");
  checkFloat(images);
  check(images.rank() == 5 && rows.rank() == 3, "{} cannot be sampled at {}", images, rows);
  Type points = images.with({images.size(0), rows.size(1), images.size(3)});
  for (std::string_view name : {"rows", "columns", "gains"}) checkOptional(a, name, points);
  points.shape.push_back(images.size(4));
  return {points};
}

template <class T>
void samplePixelsOf(const Kernel& k) {
  const Tensor& images = k.input();
  int64_t height = images.size(1), width = images.size(2), groups = images.size(3), channels = images.size(4);
  int64_t samplesPerImage = k.out().size(1) * groups;
  const T *rows = elements<T>(k, k["rows"]), *columns = elements<T>(k, k["columns"]);
  const T *pixels = elements<T>(k, images), *gains = elements<T>(k, k["gains"]);
  T* zeros = k.scratch<T>(channels);
  std::fill_n(zeros, channels, 0);
  k.forRanges(images.size(0) * samplesPerImage, 8 * channels, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      bool isOutside = rows[i] <= -1 || rows[i] >= T(height) || columns[i] <= -1 || columns[i] >= T(width);
      T top = std::floor(rows[i]), left = std::floor(columns[i]);
      T down = isOutside ? 0 : rows[i] - top, across = isOutside ? 0 : columns[i] - left;
      const T* group = pixels + (i / samplesPerImage * height * width * groups + i % groups) * channels;
      auto pixel = [&](T y, T x) -> const T* {
        bool exists = !isOutside && y >= 0 && y < T(height) && x >= 0 && x < T(width);
        return exists ? group + (static_cast<int64_t>(y) * width + static_cast<int64_t>(x)) * groups * channels : zeros;
      };
      const T *topLeft = pixel(top, left), *topRight = pixel(top, left + 1);
      const T *bottomLeft = pixel(top + 1, left), *bottomRight = pixel(top + 1, left + 1);
      T gain = gains ? gains[i] : 1;
      T* out = k.out().as<T>() + i * channels;
      for (int64_t c = 0; c < channels; ++c) {
        T above = topLeft[c] * (1 - across) + topRight[c] * across;
        T below = bottomLeft[c] * (1 - across) + bottomRight[c] * across;
        out[c] = (above * (1 - down) + below * down) * gain;
      }
    }
  });
}

void samplePixels(Kernel& k) {
  withComputeType<Floats>(k.out().dtype, [&]<class T>(T) { samplePixelsOf<T>(k); });
}

constexpr OpDef kPixelSampling[] = {
    // Interpolates `images` [n, height, width, groups, channels] at positions [n, points, groups], and multiplies each
    // sample by its gain. Pixels outside the image are 0.
    {.schema = "ptec::sample_pixels(Tensor images, Tensor rows, Tensor columns, Tensor? gains) -> Tensor",
     .out = "ptec::sample_pixels.out",
     .infer = inferSamplePixels,
     .kernel = samplePixels},
};

}  // namespace

std::span<const OpDef> deformKernels() { return kPixelSampling; }

}  // namespace ptec
