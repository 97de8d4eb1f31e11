#include "released.h"
#include "nnapi_driver.h"
#include "testing.h"

namespace ptec {

TEST_CASE("programs from earlier releases give PyTorch's answers") {
  resetNnapiDriver();
  checkReleasedPrograms(false);
}

}  // namespace ptec
