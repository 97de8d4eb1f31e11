#include "nnapi_driver.h"
#include "released.h"
#include "testing.h"

namespace ptec {

TEST_CASE("programs from earlier releases give PyTorch's answers") {
  resetNnapiDriver();
  checkReleasedPrograms(false);
}

}  // namespace ptec
