// What JavaScript provides; src/engine/engine.ts is the other side. Files are handles, and offsets are doubles, which
// are exact far beyond the size of any file. A negative result is a failure, which `lastError` then explains.
#pragma once

#include <cstddef>

#define PTEC_IMPORT(name) [[clang::import_module("host"), clang::import_name(#name)]]
#define PTEC_EXPORT(name) extern "C" [[clang::export_name(#name)]]

namespace ptec::js {

PTEC_IMPORT(size) double size(int file);
PTEC_IMPORT(read) int read(int file, double offset, void* destination, size_t size);
PTEC_IMPORT(write) int write(int file, double offset, const void* source, size_t size);
PTEC_IMPORT(finish) int finish(int file);
PTEC_IMPORT(commit) int commit(int file);
/// Discards a file that was written to but not committed.
PTEC_IMPORT(close) void close(int file);
/// A file that holds the message.
PTEC_IMPORT(lastError) int lastError();

/// Hands a copy of these bytes to the caller of the request.
PTEC_IMPORT(give) void give(const void* data, size_t size);
PTEC_IMPORT(progress) void progress(const char* stage, size_t length, double done, double total);
PTEC_IMPORT(seconds) double seconds();
/// Has the worker of this `slot` take `stack` as its own and call `runThread(thread)`.
PTEC_IMPORT(startThread) void startThread(int slot, void* thread, void* stack, size_t size);

// Only the command line uses the rest.
PTEC_IMPORT(open) int open(const char* path, size_t length);
PTEC_IMPORT(create) int create(const char* path, size_t length);
/// A `Host::Entry`.
PTEC_IMPORT(entryAt) int entryAt(const char* path, size_t length);
/// A file that holds the identity.
PTEC_IMPORT(identityOf) int identityOf(const char* path, size_t length);
/// A file that holds the names, with slashes between them.
PTEC_IMPORT(list) int list(const char* path, size_t length);
PTEC_IMPORT(makeFolder) int makeFolder(const char* path, size_t length);
PTEC_IMPORT(remove) int remove(const char* path, size_t length);
PTEC_IMPORT(print) int print(int stream, const char* text, size_t length);
/// A file that holds the reply to this request; see js_tokenizer.cpp.
PTEC_IMPORT(tokenize) int tokenize(const char* request, size_t length);
PTEC_IMPORT(coreCount) int coreCount();
PTEC_IMPORT(peakMemory) double peakMemory();

}  // namespace ptec::js
