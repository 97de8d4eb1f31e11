// ptec's C API, for C99 and for languages that call C. Link the shared library `ptec`. docs/c.md has an example.
//
// Text and paths are UTF-8. `options` are words of the command line, in an array that ends with NULL:
// {"--quantize", "int4", NULL}. NULL stands for none. A program is for one thread at a time.
#ifndef PTEC_PTEC_H
#define PTEC_PTEC_H

// NOLINTBEGIN(modernize-*,readability-identifier-naming,performance-enum-size): this is C
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifndef PTEC_API
#define PTEC_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/// Such as "0.1.0".
PTEC_API const char* ptec_version(void);

typedef int32_t ptec_status;
enum {
  PTEC_OK = 0,
  PTEC_ERROR_USAGE = 1,        ///< A wrong option or argument.
  PTEC_ERROR_IO = 2,           ///< A file could not be read or written.
  PTEC_ERROR_FORMAT = 3,       ///< A file is damaged or of the wrong kind.
  PTEC_ERROR_UNSUPPORTED = 4,  ///< A valid model that ptec cannot convert or run.
  PTEC_ERROR_SHAPE = 5,        ///< An operator's arguments do not fit together.
  PTEC_ERROR_INPUT = 6,        ///< A call's inputs do not fit the program.
  PTEC_ERROR_EXECUTION = 7,    ///< A kernel failed on the data.
  PTEC_ERROR_MEMORY = 8,
  PTEC_ERROR_INTERNAL = 9  ///< A fault in ptec.
};

/// The cause of this thread's last failure, and the next step. It lasts until the thread's next failure.
PTEC_API const char* ptec_last_error(void);

/// As `ptec convert MODEL -o OUTPUT OPTIONS`, but it prints nothing. `model` is a .pt2 or a checkpoint's folder.
PTEC_API ptec_status ptec_convert(const char* model, const char* output, const char* const* options);

/// Numbered as in PyTorch. A bool is one byte, which must be 0 or 1.
typedef int32_t ptec_dtype;
enum {
  PTEC_UINT8 = 0,
  PTEC_INT8 = 1,
  PTEC_INT16 = 2,
  PTEC_INT32 = 3,
  PTEC_INT64 = 4,
  PTEC_FLOAT16 = 5,
  PTEC_FLOAT32 = 6,
  PTEC_FLOAT64 = 7,
  PTEC_COMPLEX64 = 9,
  PTEC_COMPLEX128 = 10,
  PTEC_BOOL = 11,
  PTEC_BFLOAT16 = 15
};

enum { PTEC_MAX_RANK = 16 };

/// Contiguous elements in row-major order.
typedef struct ptec_tensor {
  ptec_dtype dtype;
  int32_t rank;
  int64_t sizes[PTEC_MAX_RANK];
  const void* data;
} ptec_tensor;

/// An input or an output. A dim is dynamic if its two sizes differ.
typedef struct ptec_port {
  const char* name;
  ptec_dtype dtype;
  int32_t rank;
  int64_t min_sizes[PTEC_MAX_RANK];
  int64_t max_sizes[PTEC_MAX_RANK];
  /// An input that the model writes to. Your memory is not changed; see `ptec_mutated_input`.
  bool is_mutated;
} ptec_port;

typedef struct ptec_method {
  const char* name;
  size_t input_count;
  const ptec_port* inputs;
  size_t output_count;
  const ptec_port* outputs;
} ptec_method;

typedef struct ptec_program ptec_program;

/// The options are --threads, --data, --max-memory and --limit. On failure `*program` is NULL.
PTEC_API ptec_status ptec_load(const char* path, const char* const* options, ptec_program** program);
/// The same from memory, which it copies.
PTEC_API ptec_status ptec_load_bytes(const void* data, size_t size, const char* const* options, ptec_program** program);
/// Takes NULL too.
PTEC_API void ptec_unload(ptec_program* program);

/// Gives an array that lasts as long as the program.
PTEC_API ptec_status ptec_methods(const ptec_program* program, const ptec_method** methods, size_t* count);
/// Here and below, a `name` of NULL stands for "forward", or for the only method that there is.
PTEC_API ptec_status ptec_find_method(const ptec_program* program, const char* name, const ptec_method** method);

/// Fills in `outputs`. The counts must be the method's. The outputs' data lasts until the program is next run, reset
/// or asked for a token.
PTEC_API ptec_status ptec_run(ptec_program* program, const char* name, const ptec_tensor* inputs, size_t input_count,
                              ptec_tensor* outputs, size_t output_count);
/// What the last call left in an input that `is_mutated`. It lasts as long as that call's outputs.
PTEC_API ptec_status ptec_mutated_input(const ptec_program* program, const char* name, size_t position,
                                        ptec_tensor* value);
/// Gives every mutable buffer the value that it had when the program was loaded.
PTEC_API ptec_status ptec_reset(ptec_program* program);

typedef int32_t ptec_ending;
enum { PTEC_NOT_ENDED = 0, PTEC_ENDED_AT_STOP = 1, PTEC_ENDED_AT_MAX_TOKENS = 2, PTEC_ENDED_WITH_FULL_CONTEXT = 3 };

/// Starts to continue `prompt` with a language model. The options are those of `ptec generate`, such as --max-tokens.
/// The program keeps its cache and reads only what is new, so for a conversation give the whole of it each time.
PTEC_API ptec_status ptec_start_generation(ptec_program* program, const int64_t* prompt, size_t count,
                                           const char* const* options);
/// Gives a token and PTEC_NOT_ENDED, or else -1 and why there are no more. A stop token is the last that it gives.
/// To cancel, stop calling it.
PTEC_API ptec_status ptec_next_token(ptec_program* program, int64_t* token, ptec_ending* ending);
/// A file of the model's tokenizer, such as "tokenizer.json", for a tokenizer library of your own. It lasts as long as
/// the program, and does not end with a zero byte.
PTEC_API ptec_status ptec_text_file(ptec_program* program, const char* file, const char** text, size_t* size);

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-*,readability-identifier-naming,performance-enum-size)

#endif
