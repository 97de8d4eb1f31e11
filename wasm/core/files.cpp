#include "files.h"

#include "imports.h"

namespace ptec {
namespace {

class JsSource final : public Source {
 public:
  JsSource(int file, std::string name)
      : Source(std::move(name)), file_(file), size_(static_cast<uint64_t>(js::size(file))) {}
  ~JsSource() override { js::close(file_); }
  uint64_t size() const override { return size_; }

 private:
  Blob readInside(uint64_t offset, size_t size) const override {
    Buffer buffer(size);
    checkedIo(js::read(file_, static_cast<double>(offset), buffer.data(), size));
    return buffer;
  }

  int file_;
  uint64_t size_;
};

class JsOutput final : public OutputFile {
 public:
  explicit JsOutput(int file) : file_(file) {}
  ~JsOutput() override { js::close(file_); }

  void write(uint64_t offset, Bytes bytes) override {
    checkedIo(js::write(file_, static_cast<double>(offset), bytes.data(), bytes.size()));
  }
  void finish() override { checkedIo(js::finish(file_)); }
  void commit() override { checkedIo(js::commit(file_)); }

 private:
  int file_;
};

}  // namespace

SourcePtr sourceOf(int file, std::string name) { return std::make_shared<JsSource>(file, std::move(name)); }
std::unique_ptr<OutputFile> outputOf(int file) { return std::make_unique<JsOutput>(file); }
std::string readText(int file) { return std::string(JsSource(file, "text").readAll().text()); }

int checkedIo(int result) {
  if (result < 0) fail(Code::Io, "{}", readText(js::lastError()));
  return result;
}

}  // namespace ptec
