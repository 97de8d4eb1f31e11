#define PTEC_POCKETFFT ptec_pocketfft
#include "ops/fft/pocket_plan.h"

namespace ptec::fft {

using FourFloats = float __attribute__((vector_size(4 * sizeof(float))));

std::unique_ptr<Plan> planOneDouble(const Job& job) { return std::make_unique<PocketPlan<double, double>>(job); }
std::unique_ptr<Plan> planOneFloat(const Job& job) { return std::make_unique<PocketPlan<float, float>>(job); }
std::unique_ptr<Plan> planFourFloats(const Job& job) { return std::make_unique<PocketPlan<float, FourFloats>>(job); }

}  // namespace ptec::fft
