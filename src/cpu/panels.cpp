#include "cpu/panels.h"

namespace ptec::cpu {

void Panels::read(const FileRange& filter, size_t rowBytes,
                  FunctionRef<void(size_t, size_t, const uint8_t*)> take) const {
  constexpr size_t kSlabBytes = 1 << 20;
  size_t slabPanels = divideUp(kSlabBytes / width, rowBytes);
  for (size_t first = 0; first < count(); first += slabPanels) {
    size_t rows = std::min(slabPanels * width, columns - left(first));
    Blob slab = subrange(filter, uint64_t{left(first)} * rowBytes, uint64_t{rows} * rowBytes).read();
    take(first, divideUp(rows, width), slab.aligned(sizeof(Word)).data());
  }
}

}  // namespace ptec::cpu
