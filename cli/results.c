#include "cli/results.h"

#include "base/tasks.h"
#include "cli/decimal.h"
#include "cli/output.h"
#include "cli/task_context.h"
#include "cli/terminal.h"
#include "import/source.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

enum { NPY_HEADER_SIZE = 320, PIECES_PER_THREAD = 4, LEAST_PIECE = 64, MOST_PIECE_ON_A_CPU = 4096 };

typedef struct {
    query_piece work;
    size_t asked;
    list text;
} piece;

typedef struct {
    const session *session;
    query_table queries;
    bool is_npy;
    size_t row_size, column_count;
    rk_context *task_ctx;
    list scratch, pieces;
    FILE *stream;
    uint64_t row_count;
    bad_queries bad;
} results;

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
    for (const result_column *column = out->queries.columns; column->name; column++)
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
    for (const result_column *column = out->queries.columns; column->name; column++)
        fprintf(out->stream, "%s%c", column->name, column[1].name ? ',' : '\n');
}

static char *write_cell(char *at, const uint8_t *cell, scalar_type type)
{
    switch (type) {
    case SCALAR_FLOAT32:
        return write_float(at, (float)load_scalar(cell, SCALAR_FLOAT32, false));
    case SCALAR_FLOAT64:
        return write_double(at, load_scalar(cell, SCALAR_FLOAT64, false));
    case SCALAR_INT64:
        return write_integer(at, (int64_t)load_bits(cell, sizeof(int64_t), false));
    case SCALAR_INT32:
        return write_integer(at, (int32_t)load_bits(cell, sizeof(int32_t), false));
    default:
        return write_integer(at, *cell);
    }
}

static rk_status format_rows(const results *out, const list *rows, list *text)
{
    text->size = 0;
    RK_TRY(list_reserve(text, rows->size / out->row_size * out->column_count * (MAX_DECIMAL_LENGTH + 1) +
                                  DECIMAL_ROOM));
    char *at = text->data;
    const result_column *columns = out->queries.columns, *last = columns + out->column_count - 1;
    for (const uint8_t *cell = rows->data, *end = cell + rows->size; cell < end; at[-1] = '\n') {
        for (const result_column *column = columns; column <= last; column++) {
            at = write_cell(at, cell, column->type);
            *at++ = ',';
            cell += scalar_size(column->type);
        }
    }
    text->size = (size_t)(at - (char *)text->data);
    return RK_OK;
}

static rk_status answer_piece(void *argument, size_t index, uint32_t worker)
{
    const results *out = argument;
    piece *shared = (piece *)out->pieces.data + index, own = *shared; /* neighbours share cache lines */
    own.work.ctx = out->task_ctx;
    own.work.scratch = (char *)out->scratch.data + worker * out->queries.scratch_size;
    own.work.count = own.asked;
    own.work.rows.size = 0;
    own.work.bad = (bad_queries){0};
    rk_status status = out->queries.answer(out->queries.job, &own.work);
    if (status == RK_OK && !out->is_npy && own.work.rows.size)
        status = format_rows(out, &own.work.rows, &own.text);
    *shared = own;
    return status;
}

static rk_status write_error(void)
{
    return RK_FAIL(RK_IO_ERROR, "cannot write the results: %s", strerror(errno));
}

static rk_status write_piece(results *out, const piece *done)
{
    const list *bytes = out->is_npy ? &done->work.rows : &done->text;
    out->row_count += done->work.rows.size / out->row_size;
    out->bad.first = out->bad.count ? out->bad.first : done->work.bad.first;
    out->bad.count += done->work.bad.count;
    if (done->work.rows.size)
        fwrite(bytes->data, 1, bytes->size, out->stream);
    return ferror(out->stream) ? write_error() : RK_OK;
}

static size_t largest_piece(const results *out)
{
    size_t even = rk_divide_up(out->queries.count, LIST_COUNT(out->pieces, piece));
    return out->session->on_gpu ? MOST_PIECE_QUERIES : RK_MIN(RK_MAX(even, LEAST_PIECE), MOST_PIECE_ON_A_CPU);
}

/* Answers and writes pieces of *size from *first on, and sets both for the next round. One that stops early
 * ends the round, and pieces are smaller for as long as they have many rows. */
static rk_status write_round(results *out, size_t *first, size_t *size)
{
    piece *pieces = out->pieces.data;
    size_t count = RK_MIN(LIST_COUNT(out->pieces, piece), rk_divide_up(out->queries.count - *first, *size));
    for (size_t i = 0; i < count; i++) {
        pieces[i].work.first = *first + i * *size;
        pieces[i].asked = RK_MIN(*size, out->queries.count - pieces[i].work.first);
    }
    RK_TRY(rk_parallel_for(out->session->ctx, (rk_loop){.count = count}, answer_piece, out));
    size_t most_rows = 0;
    for (const piece *done = pieces; done < pieces + count; done++) {
        RK_TRY(write_piece(out, done));
        *first += done->work.count;
        if (done->work.count < done->asked) {
            *size = rk_divide_up(done->work.count, 2);
            return RK_OK;
        }
        most_rows = RK_MAX(most_rows, done->work.rows.size / out->row_size);
    }
    if (most_rows < ENOUGH_PIECE_ROWS / 4)
        *size = RK_MIN(2 * *size, largest_piece(out));
    return RK_OK;
}

static rk_status write_answers(FILE *stream, void *argument)
{
    results *out = argument;
    out->stream = stream;
    write_header(out);
    bool rows_would_cross_the_bar = isatty(fileno(stream));
    for (size_t first = 0, size = largest_piece(out); first < out->queries.count;) {
        if (!rows_would_cross_the_bar)
            show_progress(NULL, out->queries.activity, (double)first / (double)out->queries.count);
        RK_TRY(write_round(out, &first, &size));
    }
    if (!out->is_npy)
        return RK_OK;
    if (fseek(stream, 0, SEEK_SET) != 0)
        return write_error();
    write_npy_header(out);
    return RK_OK;
}

static rk_status prepare(results *out)
{
    for (const result_column *column = out->queries.columns; column->name; column++) {
        out->row_size += scalar_size(column->type);
        out->column_count++;
    }
    size_t threads = rk_context_threads(out->session->ctx);
    for (size_t i = 0; i < threads * PIECES_PER_THREAD; i++)
        RK_TRY(list_append(&out->pieces, &(piece){0}, sizeof(piece)));
    RK_TRY(list_reserve(&out->scratch, threads * out->queries.scratch_size));
    return task_context_create(out->session, &out->task_ctx);
}

rk_status results_save(const session *self, query_table queries, const char *path, bad_queries *bad)
{
    results out = {.session = self, .queries = queries, .is_npy = path && path_has_extension(path, ".npy")};
    rk_status status = prepare(&out);
    if (status == RK_OK)
        status = write_output(path, write_answers, &out);
    *bad = out.bad;
    task_context_destroy(self, out.task_ctx);
    for (size_t i = 0; i < LIST_COUNT(out.pieces, piece); i++) {
        list_free(&((piece *)out.pieces.data)[i].work.rows);
        list_free(&((piece *)out.pieces.data)[i].text);
    }
    list_free(&out.pieces);
    list_free(&out.scratch);
    return status;
}
