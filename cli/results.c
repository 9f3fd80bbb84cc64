#include "cli/results.h"

#include "base/tasks.h"
#include "cli/decimal.h"
#include "cli/output.h"
#include "cli/terminal.h"
#include "import/source.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

enum { NPY_HEADER_SIZE = 320, PIECE_ROWS = 2048, ROUND_PIECES = 64 };

typedef struct {
    const results *out;
    const uint8_t *rows;
    size_t count, row_size, piece_capacity;
    size_t lengths[ROUND_PIECES];
} csv_round;

typedef struct {
    results *out;
    query_batches queries;
} saving;

/* Its size is fixed, so that it can be written again once the rows are counted. */
static void write_npy_header(const results *out)
{
    static const char *const codes[] = {[SCALAR_FLOAT32] = "<f4",
                                        [SCALAR_FLOAT64] = "<f8",
                                        [SCALAR_INT64] = "<i8",
                                        [SCALAR_INT32] = "<i4",
                                        [SCALAR_UINT8] = "|u1"};
    enum { PREFIX_SIZE = 10, LENGTH = NPY_HEADER_SIZE - PREFIX_SIZE };
    const uint8_t prefix[PREFIX_SIZE] = {0x93, 'N', 'U', 'M', 'P', 'Y', 1, 0, LENGTH % 256, LENGTH / 256};
    fwrite(prefix, 1, sizeof prefix, out->stream);
    int length = fprintf(out->stream, "{'descr': [");
    for (const result_column *column = out->columns; column->name; column++)
        length += fprintf(out->stream, "('%s', '%s'), ", column->name, codes[column->type]);
    length += fprintf(out->stream, "], 'fortran_order': False, 'shape': (%" PRIu64 ",)}", out->row_count);
    fprintf(out->stream, "%*s", LENGTH - length, "\n");
}

static void write_header(const results *out)
{
    if (out->is_npy) {
        write_npy_header(out);
        return;
    }
    for (const result_column *column = out->columns; column->name; column++)
        fprintf(out->stream, "%s%c", column->name, column[1].name ? ',' : '\n');
}

static rk_status format_piece(void *argument, size_t piece, uint32_t worker)
{
    (void)worker;
    csv_round *round = argument;
    char *start = (char *)round->out->text.data + piece * round->piece_capacity;
    char *at = start;
    const uint8_t *cell = round->rows + piece * PIECE_ROWS * round->row_size;
    for (size_t left = RK_MIN(PIECE_ROWS, round->count - piece * PIECE_ROWS); left; left--) {
        for (const result_column *column = round->out->columns; column->name; column++) {
            double value = load_scalar(cell, column->type, false);
            at = column->type == SCALAR_FLOAT32   ? write_float(at, (float)value)
                 : column->type == SCALAR_FLOAT64 ? at + snprintf(at, MAX_DECIMAL_LENGTH + 1, "%.17g", value)
                                                  : write_integer(at, (int64_t)value);
            *at++ = column[1].name ? ',' : '\n';
            cell += scalar_size(column->type);
        }
    }
    round->lengths[piece] = (size_t)(at - start);
    return RK_OK;
}

static rk_status write_csv(results *out, csv_round round, size_t count)
{
    RK_TRY(list_reserve(&out->text, ROUND_PIECES * round.piece_capacity));
    for (size_t left = count; left; left -= round.count) {
        round.count = RK_MIN(left, ROUND_PIECES * PIECE_ROWS);
        size_t pieces = rk_divide_up(round.count, PIECE_ROWS);
        RK_TRY(rk_parallel_for(out->ctx, (rk_loop){.count = pieces}, format_piece, &round));
        for (size_t i = 0; i < pieces; i++)
            fwrite((char *)out->text.data + i * round.piece_capacity, 1, round.lengths[i], out->stream);
        round.rows += round.count * round.row_size;
    }
    return RK_OK;
}

static rk_status write_error(void)
{
    return RK_FAIL(RK_IO_ERROR, "cannot write the results: %s", strerror(errno));
}

rk_status results_write(results *out, const void *rows, size_t count)
{
    csv_round round = {.out = out, .rows = rows};
    for (const result_column *column = out->columns; column->name; column++) {
        round.row_size += scalar_size(column->type);
        round.piece_capacity += PIECE_ROWS * (MAX_DECIMAL_LENGTH + 1);
    }
    out->row_count += count;
    if (!out->is_npy)
        RK_TRY(write_csv(out, round, count));
    else if (count)
        fwrite(rows, round.row_size, count, out->stream);
    return ferror(out->stream) ? write_error() : RK_OK;
}

static rk_status write_answers(FILE *stream, void *argument)
{
    const saving *save = argument;
    const query_batches *queries = &save->queries;
    save->out->stream = stream;
    write_header(save->out);
    bool rows_would_cross_the_bar = isatty(fileno(stream));
    for (size_t first = 0; first < queries->count; first += queries->batch_size) {
        if (!rows_would_cross_the_bar)
            show_progress(NULL, queries->activity, (double)first / (double)queries->count);
        RK_TRY(queries->answer(queries->job, first, RK_MIN(queries->batch_size, queries->count - first)));
    }
    if (!save->out->is_npy)
        return RK_OK;
    if (fseek(stream, 0, SEEK_SET) != 0)
        return write_error();
    write_npy_header(save->out);
    return RK_OK;
}

rk_status results_save(results *out, rk_context *ctx, const result_column *columns, const char *path,
                       query_batches queries)
{
    *out = (results){.ctx = ctx, .is_npy = path && path_has_extension(path, ".npy"), .columns = columns};
    rk_status status = write_output(path, write_answers, &(saving){out, queries});
    list_free(&out->text);
    return status;
}
