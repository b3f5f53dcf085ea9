/* Prints the distances and optimal first moves of two 3x3 boards. */

#include <solvemill.h>
#include <stdio.h>

int main(void) {
  static const uint8_t boards[2][9] = {{1, 0, 3, 4, 2, 5, 7, 8, 6},
                                       {8, 6, 7, 2, 5, 4, 3, 0, 1}};
  int32_t distances[2];
  uint8_t next_moves[2][4];
  solvemill_engine* engine = NULL;
  solvemill_code code = solvemill_open(NULL, NULL, &engine);
  if (code == SOLVEMILL_OK) {
    code = solvemill_distances(engine, boards, SOLVEMILL_UINT8, 2, 3, 3,
                               distances, &next_moves[0][0]);
  }
  solvemill_close(engine);
  if (code != SOLVEMILL_OK) {
    fprintf(stderr, "%s\n", solvemill_message());
    return 1;
  }
  for (int board = 0; board < 2; ++board) {
    printf("%d ", (int)distances[board]);
    for (int move = 0; move < 4; ++move) {
      if (next_moves[board][move]) putchar("UDLR"[move]);
    }
    putchar('\n');
  }
  return 0;
}
