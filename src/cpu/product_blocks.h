#pragma once

#include "cpu/panels.h"

namespace ptec::cpu {

/// Cuts the result of a product into blocks whose rows fit the cache, and into enough for the threads to stay level.
class ProductBlocks {
 public:
  struct Product {
    size_t rows, depth;
    Panels panels;
    /// How many rows the kernel makes at once, and how many bytes a row of its left side takes.
    size_t tileRows, rowBytes;
    /// Whether a task must first copy its rows.
    bool copiesRows;
  };
  struct Block {
    size_t top, rows, firstPanel, endPanel;
  };

  ProductBlocks() = default;
  ProductBlocks(const Product& product, size_t threads);

  size_t mostRows() const { return rows_; }
  /// Calls `task(block, thread)` for the blocks that make up the rows in [first, end).
  void forEach(const Engine& engine, size_t first, size_t end, FunctionRef<void(const Block&, size_t)> task) const;

 private:
  size_t rows_ = 0, panels_ = 0, columnGroups_ = 0;
};

}  // namespace ptec::cpu
