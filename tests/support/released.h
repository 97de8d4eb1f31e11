// Programs that earlier releases wrote, in tests/fixtures/released. They are never written again.
#pragma once

namespace ptec {

/// Runs those that need CUDA, or all the others, and compares with PyTorch's answers.
void checkReleasedPrograms(bool forCuda);

}  // namespace ptec
