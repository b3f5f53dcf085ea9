/* solvemill's C interface: exact answers to sliding puzzles, hide and seek and
 * the shark simulation, in process. docs/library.md is its manual.
 *
 * It never prints, exits, throws or installs a signal handler. Later releases
 * only add to it. */

#ifndef SOLVEMILL_H_
#define SOLVEMILL_H_

/* NOLINTBEGIN(modernize-*, readability-identifier-naming): this is C. */

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* From Arrow's C data interface. */
struct ArrowArray;
struct ArrowSchema;

/* A call's status. After an error, solvemill_message() gives the reason, and
 * the call's outputs hold nothing that must be freed. */
typedef enum solvemill_code {
  SOLVEMILL_OK = 0,
  SOLVEMILL_USAGE = 2,     /* An argument, option or column is wrong. */
  SOLVEMILL_FAILED = 3,    /* A table, I/O or allocation error. */
  SOLVEMILL_NO_ANSWER = 4, /* A board is invalid, or was given up. */
  SOLVEMILL_CANCELLED = 5,
  SOLVEMILL_BAD_INPUT = 6 /* Truncated, corrupt or of another kind. */
} solvemill_code;

/* The message of this thread's last failed call, valid until its next one. */
const char* solvemill_message(void);

/* Such as "1.3.0". */
const char* solvemill_version(void);

/* Bytes that a call has allocated. Free them with solvemill_free(). */
typedef struct solvemill_bytes {
  const char* data;
  size_t size;
  void* owner;
} solvemill_bytes;

/* Frees `bytes` and sets it to all zeros, which may be freed again. */
void solvemill_free(solvemill_bytes* bytes);

/* Options and tables. Any number of threads may use one at the same time. */
typedef struct solvemill_engine solvemill_engine;

/* `options` is NULL, or a list that ends in NULL. Each is a flag of the command
 * line without its dashes, as "solutions" or "max-nodes=1000". The manual lists
 * them.
 *
 * If `tables_of` is not NULL, the engine shares that one's tables and log, and
 * the options for tables have no effect. Either may be closed first. */
solvemill_code solvemill_open(const char* const* options,
                              const solvemill_engine* tables_of,
                              solvemill_engine** engine);

/* Sets the callback for table builds and warnings, which any thread may call.
 * `log` may be NULL. No call may be running on an engine that shares these
 * tables. */
void solvemill_set_log(solvemill_engine* engine,
                       void (*log)(void* context, int is_warning,
                                   const char* text),
                       void* context);

/* Makes the engine's running calls promptly return SOLVEMILL_CANCELLED, and all
 * its later calls too. Thread-safe. */
void solvemill_cancel(solvemill_engine* engine);

/* No call may be running on `engine`, which may be NULL. */
void solvemill_close(solvemill_engine* engine);

/* Solves a serialized InstanceFile into a ResultFile. An invalid instance is a
 * result, not a failure. With the option "format=jsonl", this and the next two
 * functions read and write JSON Lines. */
solvemill_code solvemill_solve(const solvemill_engine* engine,
                               const void* instances, size_t size,
                               solvemill_bytes* results);

/* Generates an InstanceFile, with the options of `solvemill generate`. It has
 * no instance of `excluded`, which is an InstanceFile too and may be empty.
 * "labels" needs an engine with "format=jsonl", and takes none of its options
 * for solving. */
solvemill_code solvemill_generate(const solvemill_engine* engine,
                                  const char* const* options,
                                  const void* excluded, size_t excluded_size,
                                  solvemill_bytes* instances);

/* Grades `answers`, a ResultFile, with the options of `solvemill check`. The
 * verdicts are JSON Lines and the scores JSON, in either format. */
solvemill_code solvemill_check(const solvemill_engine* engine,
                               const char* const* options,
                               const void* instances, size_t instances_size,
                               const void* answers, size_t answers_size,
                               solvemill_bytes* verdicts,
                               solvemill_bytes* scores);

/* Solves a record batch, which it only reads, into one that the caller must
 * release. The results' indexes count from `first_index`. */
solvemill_code solvemill_solve_arrow(const solvemill_engine* engine,
                                     const struct ArrowSchema* schema,
                                     const struct ArrowArray* instances,
                                     int64_t first_index,
                                     struct ArrowSchema* result_schema,
                                     struct ArrowArray* results);

/* The type of a tile: its size in bytes, negated if it is signed. */
typedef enum solvemill_type {
  SOLVEMILL_INT64 = -8,
  SOLVEMILL_INT32 = -4,
  SOLVEMILL_INT16 = -2,
  SOLVEMILL_INT8 = -1,
  SOLVEMILL_UINT8 = 1,
  SOLVEMILL_UINT16 = 2,
  SOLVEMILL_UINT32 = 4,
  SOLVEMILL_UINT64 = 8
} solvemill_type;

/* Computes the minimum move count of `count` sliding puzzles, or -1 for an
 * unsolvable one. `tiles` holds the boards contiguously, in row-major order.
 * With the option "given-up=N", a board that is given up gets N and no next
 * moves, and is no failure.
 *
 * `next_moves` may be NULL. Otherwise it gets four bytes per board, in the
 * order UDLR: 1 if that move starts an optimal solution, and 0 if not.
 *
 * Up to 65,536 boards of up to 12 cells start no thread and take no lock, once
 * an earlier call has loaded their table. */
solvemill_code solvemill_distances(const solvemill_engine* engine,
                                   const void* tiles, solvemill_type type,
                                   size_t count, int rows, int columns,
                                   int32_t* distances, uint8_t* next_moves);

/* A binpb file of any size, compressed if its name ends in .zst or .gz. One
 * thread may use it at a time. After a call has failed, it can only be closed,
 * and nothing that was written is kept. */
typedef struct solvemill_file solvemill_file;

/* Reads a result file in chunks. Each is a ResultFile with only results, and an
 * empty one marks the end. Only then has the checksum been verified. */
solvemill_code solvemill_open_results(const char* path, solvemill_file** file);
solvemill_code solvemill_read(solvemill_file* file, solvemill_bytes* results);

/* Writes an instance file from chunks, whose `format` is "binpb" or "jsonl". It
 * replaces `path` only in solvemill_commit(). */
solvemill_code solvemill_create_instances(const char* path,
                                          solvemill_file** file);
solvemill_code solvemill_write(solvemill_file* file, const char* format,
                               const void* instances, size_t size);
solvemill_code solvemill_commit(solvemill_file* file);

/* `file` may be NULL. */
void solvemill_close_file(solvemill_file* file);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

/* NOLINTEND(modernize-*, readability-identifier-naming) */

#endif /* SOLVEMILL_H_ */
