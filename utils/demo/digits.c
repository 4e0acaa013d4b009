// Classifies a drawing through the typed call of a compiled model.

#include "model.h"

#include <stdio.h>
#include <time.h>

enum { kSide = 16, kDigits = 10, kCalls = 10000 };

// clang-format off
static const char kDrawing[kSide][kSide + 1] = {
    "                ",
    "                ",
    "    ########    ",
    "    ########    ",
    "          ##    ",
    "         ##     ",
    "         ##     ",
    "        ##      ",
    "        ##      ",
    "       ##       ",
    "       ##       ",
    "      ##        ",
    "      ##        ",
    "     ##         ",
    "                ",
    "                ",
};
// clang-format on

int main(void) {
  float image[kSide][kSide], probabilities[kDigits];
  for (int y = 0; y < kSide; ++y) {
    puts(kDrawing[y]);
    for (int x = 0; x < kSide; ++x)
      image[y][x] = kDrawing[y][x] == '#';
  }

  OnnxLiteContext *context;
  char message[ONNX_LITE_MESSAGE_SIZE];
  if (model_create(&(OnnxLiteOptions){.threads = 1}, &context, message))
    return fprintf(stderr, "%s\n", message), 1;
  clock_t start = clock();
  for (int call = 0; call < kCalls; ++call)
    if (model_call(context, &image[0][0], probabilities))
      return fprintf(stderr, "%s\n", model_error(context)), 1;
  double seconds = (double)(clock() - start) / CLOCKS_PER_SEC;
  model_destroy(context);

  int best = 0;
  for (int digit = 1; digit < kDigits; ++digit)
    if (probabilities[digit] > probabilities[best])
      best = digit;
  printf("This is a %d, with probability %.3f. A call takes %.2f us.\n", best,
         probabilities[best], seconds / kCalls * 1e6);
  return 0;
}
