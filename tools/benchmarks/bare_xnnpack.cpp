// Prints the median milliseconds of XNNPACK's own int8 MobileNetV2 benchmark model, on one thread.
#include <xnnpack.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <vector>

namespace models {
xnn_subgraph_t QS8MobileNetV2();
}

int main() {
  using Clock = std::chrono::steady_clock;
  using namespace std::chrono_literals;

  std::vector<float> image(224 * 224 * 3 + XNN_EXTRA_BYTES), scores(1001);
  xnn_external_value ends[] = {{0, image.data()}, {1, scores.data()}};
  xnn_runtime_t runtime = nullptr;
  if (xnn_initialize(nullptr) || xnn_create_runtime(models::QS8MobileNetV2(), &runtime) ||
      xnn_reshape_runtime(runtime) || xnn_setup_runtime_v2(runtime, 2, ends))
    return 1;

  // The same rule as in `ptec bench`.
  std::vector<std::chrono::duration<double, std::milli>> times;
  for (auto began = Clock::now(), start = began; start < began + 1300ms; start = Clock::now()) {
    if (xnn_invoke_runtime(runtime)) return 1;
    if (start > began + 300ms) times.emplace_back(Clock::now() - start);
  }
  std::ranges::sort(times);
  std::printf("%f\n", times.at(times.size() / 2).count());
}
