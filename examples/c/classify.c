// classify MODEL.pt2 PROGRAM.pte: converts the model of examples/digits, and has it read a 7.
#include <ptec/ptec.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 8 };
static const char* const PICTURE[SIDE] = {
    " ###### ",  //
    "     ## ",  //
    "     #  ",  //
    "  ##### ",  //
    "   ##   ",  //
    "   #    ",  //
    "  ##    ",  //
    "  #     ",
};

static void check(ptec_status status) {
  if (status == PTEC_OK) return;
  fprintf(stderr, "error: %s\n", ptec_last_error());
  exit(1);
}

int main(int argc, char** argv) {
  if (argc != 3) {
    fprintf(stderr, "usage: classify MODEL.pt2 PROGRAM.pte\n");
    return 2;
  }
  const char* options[] = {"--quantize", "int8-dynamic", NULL};
  check(ptec_convert(argv[1], argv[2], options));

  ptec_program* program = NULL;
  const ptec_method* method = NULL;
  check(ptec_load(argv[2], NULL, &program));
  check(ptec_find_method(program, NULL, &method));
  printf("%s takes %s\n", method->name, method->inputs[0].name);

  float pixels[SIDE * SIDE];
  for (int i = 0; i < SIDE * SIDE; ++i) pixels[i] = PICTURE[i / SIDE][i % SIDE] == '#' ? 1.0F : 0.0F;
  ptec_tensor image = {.dtype = PTEC_FLOAT32, .rank = 4, .sizes = {1, 1, SIDE, SIDE}, .data = pixels};
  ptec_tensor output;
  check(ptec_run(program, NULL, &image, 1, &output, 1));

  const float* scores = output.data;
  int best = 0;
  for (int digit = 1; digit < output.sizes[1]; ++digit) {
    if (scores[digit] > scores[best]) best = digit;
  }
  printf("It is a %d\n", best);
  ptec_unload(program);
  return 0;
}
