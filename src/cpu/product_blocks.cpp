#include "cpu/product_blocks.h"

namespace ptec::cpu {

ProductBlocks::ProductBlocks(const Product& product, size_t threads) : panels_(product.panels.count()) {
  constexpr size_t kBlockBytes = 32 << 10;
  constexpr size_t kCachedWeights = 64 << 10;
  constexpr size_t kFewestRows = 24, kFewestCachedRows = 64;
  constexpr size_t kTasksPerThread = 4;
  constexpr size_t kMultipliesWorthSharing = 1 << 17;
  size_t columns = product.panels.columns;
  uint64_t weights = uint64_t{product.depth} * columns;

  // Each block reads all the weights. If those are large it needs enough rows to hide that, the more so the wider
  // the vectors.
  size_t fewestRows = weights <= kCachedWeights ? kFewestCachedRows : 64 + 4 * product.panels.width;
  size_t fittingRows = std::max(kBlockBytes / (product.rowBytes + sizeof(float) * columns), fewestRows);
  size_t blocks = divideUp(product.rows, fittingRows);

  // A tall result is shared among the threads by rows, and any other by columns.
  bool isShared = threads > 1 && product.rows * weights >= kMultipliesWorthSharing;
  size_t tasks = isShared ? kTasksPerThread * threads : 1;
  if (product.rows > columns) blocks = std::max(blocks, std::min(tasks, product.rows / kFewestRows));
  rows_ = std::min(roundUp(divideUp(product.rows, blocks), product.tileRows), product.rows);

  // Each group of columns copies the same rows again, so there are then no more tasks than threads.
  if (product.copiesRows) tasks = std::min(tasks, threads);
  columnGroups_ = std::min(divideUp(tasks, blocks), panels_);
}

void ProductBlocks::forEach(const Engine& engine, size_t first, size_t end,
                            FunctionRef<void(const Block&, size_t)> task) const {
  engine.parallel(divideUp(end - first, rows_) * columnGroups_, [&](size_t index, size_t thread) {
    size_t top = first + index / columnGroups_ * rows_;
    size_t group = index % columnGroups_;
    task({.top = top,
          .rows = std::min(rows_, end - top),
          .firstPanel = group * panels_ / columnGroups_,
          .endPanel = (group + 1) * panels_ / columnGroups_},
         thread);
  });
}

}  // namespace ptec::cpu
