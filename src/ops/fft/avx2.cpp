#ifdef __x86_64__

#define PTEC_POCKETFFT ptec_pocketfft_avx2
#include "ops/fft/pocket_plan.h"

namespace ptec::fft {

using EightFloats = float __attribute__((vector_size(8 * sizeof(float))));

std::unique_ptr<Plan> planEightFloats(const Job& job) { return std::make_unique<PocketPlan<float, EightFloats>>(job); }

}  // namespace ptec::fft

#endif
