/* Tables as text. The first row gives the separator, and a header with the layout's names gives the order of
 * the columns. The rest is cut into pieces at line ends, and read on all threads. */
#include "base/tasks.h"
#include "import/table.h"
#include "import/text.h"

#include <stdio.h>

enum { MAX_FIELDS = 256, UNUSED = 0xFF, PIECE_SIZE = 1 << 20 };

typedef struct {
    text in;
    list rows;
} piece;

typedef struct {
    const table_layout *layout;
    char separator;              /* ' ' stands for any run of blanks */
    size_t header_fields;        /* 0 unless a header names the columns */
    uint8_t columns[MAX_FIELDS]; /* of each field */
    size_t heading_count;        /* rows of words before the numbers */
    bool has_odd_heading;        /* the last of them is not as long as a row */
    word unused_column;
    list pieces;
} dialect;

/* A spreadsheet's error, such as #N/A, #DIV/0! or #NAME?, is a bad value and no comment. */
static bool at_spreadsheet_error(const text *in)
{
    const char *at = in->at + 1;
    while (at < in->end && ((*at >= 'A' && *at <= 'Z') || *at == '/' || *at == '0'))
        at++;
    return word_is((word){in->at, (size_t)(at - in->at)}, "#n/a") ||
           (at > in->at + 1 && at < in->end && (*at == '!' || *at == '?'));
}

static inline bool at_comment(const text *in)
{
    return RK_RARELY(*in->at == '#') && !at_spreadsheet_error(in);
}

static inline bool at_line_end(const text *in)
{
    return in->at == in->end || is_line_end(*in->at) || at_comment(in);
}

static inline bool at_field_end(const text *in, char separator)
{
    return at_line_end(in) || *in->at == separator || (separator == ' ' && is_blank(*in->at));
}

/* Without its quotes and the blanks around it. A field of text may hold a '#'. */
static word take_field(text *in, char separator, bool is_text)
{
    const char *start = in->at;
    for (bool quoted = false; in->at < in->end && !is_line_end(*in->at); in->at++) {
        if (!quoted && at_field_end(in, separator) && !(is_text && *in->at == '#'))
            break;
        quoted ^= *in->at == '"';
    }
    const char *end = in->at;
    while (end > start && (is_blank(end[-1]) || end[-1] == '"'))
        end--;
    while (start < end && (is_blank(*start) || *start == '"'))
        start++;
    return (word){start, (size_t)(end - start)};
}

static inline void skip_padding(text *in, char separator)
{
    while (in->at < in->end && is_blank(*in->at) && !(separator == '\t' && *in->at == '\t'))
        in->at++;
}

/* Moves from the end of one field to the start of the next, if there is one. */
static inline bool next_field(text *in, char separator)
{
    skip_padding(in, separator);
    if (at_line_end(in))
        return false;
    in->at += *in->at == separator;
    skip_padding(in, separator);
    return true;
}

/* Spreadsheets that separate with semicolons write a decimal comma. */
static bool parse_field(word field, char separator, double *out)
{
    char copy[64];
    const char *comma = separator == ';' ? memchr(field.at, ',', field.length) : NULL;
    if (comma && field.length <= sizeof copy) {
        memcpy(copy, field.at, field.length);
        copy[comma - field.at] = '.';
        field.at = copy;
    }
    return parse_real(field.at, field.at + field.length, out) == field.at + field.length;
}

static inline rk_status read_cell(text *in, char separator, double *out, bool *is_empty)
{
    text after = *in;
    after.at = parse_real(in->at, in->end, out);
    *is_empty = false;
    if (RK_RARELY(!after.at || !at_field_end(&after, separator))) {
        after = *in;
        word field = take_field(&after, separator, false);
        *is_empty = field.length == 0;
        if (!*is_empty && !parse_field(field, separator, out)) {
            text shown = {.start = in->start, .at = field.at, .end = field.at + field.length};
            return TEXT_EXPECTED(&shown, "a number");
        }
    }
    in->at = after.at;
    return RK_OK;
}

/* `given` has a bit for each column with a value; `used` counts the fields up to the last with one. */
static rk_status check_row(const dialect *format, const text *in, uint32_t given, size_t used, size_t fields)
{
    const table_layout *layout = format->layout;
    char phrase[RK_MESSAGE_SIZE];
    if (format->header_fields && used > format->header_fields)
        return TEXT_FAIL(in, "the row has %zu fields, but the header has %zu", used, format->header_fields);
    bool is_whole = used == layout->required ||
                    (used > layout->required && used <= layout->count && fields >= layout->count);
    if (!format->header_fields && !is_whole)
        return TEXT_FAIL(in, "expected %s, but found %zu", describe_row(layout, phrase), used);
    size_t missing = (size_t)__builtin_ctz(~given);
    return missing < layout->required ? TEXT_FAIL(in, "%s has no value", layout->names[missing]) : RK_OK;
}

static rk_status read_row(const dialect *format, text *in, list *rows)
{
    double values[MAX_TABLE_COLUMNS];
    memcpy(values, format->layout->defaults, sizeof values);
    uint32_t given = 0;
    size_t used = 0;
    size_t fields = 0;
    skip_padding(in, format->separator);
    do {
        size_t column = fields < MAX_FIELDS ? format->columns[fields] : UNUSED;
        bool is_empty;
        if (column == UNUSED)
            is_empty = take_field(in, format->separator, true).length == 0;
        else
            RK_TRY(read_cell(in, format->separator, &values[column], &is_empty));
        fields++;
        used = is_empty ? used : fields;
        given |= is_empty || column == UNUSED ? 0 : 1u << column;
    } while (next_field(in, format->separator));
    if (!used)
        return RK_OK;
    RK_TRY(check_row(format, in, given, used, fields));
    return list_append(rows, values, format->layout->count * sizeof *values);
}

static rk_status read_piece(void *argument, size_t index, uint32_t worker)
{
    (void)worker;
    const dialect *format = argument;
    piece *shared = (piece *)format->pieces.data + index;
    piece own = *shared;
    rk_status status = RK_OK;
    for (; status == RK_OK && own.in.at < own.in.end; text_skip_line(&own.in))
        status = read_row(format, &own.in, &own.rows);
    *shared = own;
    return status;
}

/* Where a tab parts two numbers, any comma is inside one. */
static char separator_of(text in)
{
    char separator = ' ';
    for (const char *start = in.at; !at_line_end(&in) && separator != ';'; in.at++) {
        if (*in.at == ';' || *in.at == ',')
            separator = *in.at;
        if (is_digit(*in.at) && in.at - start >= 2 && in.at[-1] == '\t' && is_digit(in.at[-2]))
            return ' ';
    }
    return separator;
}

static size_t count_tabs(text in)
{
    size_t count = 0;
    for (; in.at < in.end && !is_line_end(*in.at); in.at++)
        count += *in.at == '\t';
    return count;
}

typedef struct {
    size_t fields;
    uint8_t columns[MAX_FIELDS];
    uint32_t named; /* a bit for each column */
    word first_unknown;
    char separator;
    bool has_number, has_misplaced_name, has_repeated_name;
    bool has_gap; /* an empty name after the first */
} header;

static header read_header(text in, const table_layout *layout, char separator)
{
    header found = {.separator = separator};
    skip_padding(&in, separator);
    memset(found.columns, UNUSED, sizeof found.columns);
    do {
        word name = take_field(&in, separator, false);
        double number;
        found.has_gap |= found.fields && !name.length;
        found.has_number |= name.length && (*name.at == '#' || parse_field(name, separator, &number));
        for (size_t column = 0; column < layout->count; column++) {
            if (!word_is(name, layout->names[column]))
                continue;
            found.columns[found.fields] = (uint8_t)column;
            found.has_misplaced_name |= column != found.fields;
            found.has_repeated_name |= found.named >> column & 1;
            found.named |= 1u << column;
        }
        if (found.columns[found.fields] == UNUSED && !found.first_unknown.length)
            found.first_unknown = name;
    } while (++found.fields < MAX_FIELDS && next_field(&in, separator));
    return found;
}

static bool names_the_required(const header *found, const table_layout *layout)
{
    return (size_t)__builtin_ctz(~found->named) >= layout->required;
}

/* A header that names the required columns gives their order. One with other names is passed over. */
static rk_status apply_header(const header *found, const text *in, dialect *format)
{
    const table_layout *layout = format->layout;
    char phrase[RK_MESSAGE_SIZE];
    word unknown = found->first_unknown;
    if (found->has_repeated_name)
        return TEXT_FAIL(in, "the header names a column twice");
    if (!names_the_required(found, layout) && found->has_misplaced_name)
        return TEXT_FAIL(in, "the header does not fit a row of %s", describe_row(layout, phrase));
    if (!names_the_required(found, layout) || (!found->has_misplaced_name && !unknown.length))
        return RK_OK;
    if (!found->has_misplaced_name && found->fields == layout->count)
        return TEXT_FAIL(in, "column \"%.*s\" may or may not be one of the %s; rename or remove it",
                         (int)RK_MIN(unknown.length, 40), unknown.at, describe_row(layout, phrase));
    memcpy(format->columns, found->columns, sizeof format->columns);
    format->header_fields = found->fields;
    format->unused_column = unknown;
    return RK_OK;
}

/* Tabs may only line the columns up. But where one stands between each two names, and the next row has as
 * many, each ends a field: a field may then be empty, or have spaces in it. */
static header read_likeliest_header(text line, const table_layout *layout)
{
    text next = line;
    text_skip_line(&next);
    header tabbed = read_header(line, layout, '\t');
    if (names_the_required(&tabbed, layout) && !tabbed.has_gap && count_tabs(line) == count_tabs(next))
        return tabbed;
    return read_header(line, layout, separator_of(line));
}

static void count_heading(const header *found, dialect *format)
{
    word first = found->first_unknown;
    bool is_separator_line = first.length >= 4 && word_is((word){first.at, 4}, "sep=");
    if (is_separator_line || (!found->named && !first.length))
        return;
    format->heading_count++;
    format->has_odd_heading = !names_the_required(found, format->layout) &&
                              found->fields != format->layout->required &&
                              found->fields != format->layout->count;
}

/* Passes over the rows before the first with a number. NumPy writes its header as a comment. */
static rk_status read_preamble(text *in, dialect *format)
{
    for (; in->at < in->end; text_skip_line(in)) {
        text line = *in, first_word = *in;
        if (!text_line_has_more(&first_word))
            continue;
        bool is_comment = at_comment(&first_word);
        line.at = is_comment ? first_word.at + 1 : line.at;
        header found = read_likeliest_header(line, format->layout);
        if (found.has_number && !is_comment)
            break;
        if (is_comment && (!names_the_required(&found, format->layout) || found.first_unknown.length))
            continue;
        RK_TRY(apply_header(&found, in, format));
        if (found.separator == '\t')
            format->separator = '\t';
        if (!is_comment)
            count_heading(&found, format);
    }
    format->separator = format->separator ? format->separator : separator_of(*in);
    return RK_OK;
}

static rk_status read_pieces(rk_context *ctx, text in, dialect *format, list *rows)
{
    while (in.at < in.end) {
        piece next = {.in = in};
        in.at += RK_MIN(in.end - in.at, PIECE_SIZE);
        text_skip_line(&in);
        next.in.end = in.at;
        RK_TRY(list_append(&format->pieces, &next, sizeof next));
    }
    size_t count = LIST_COUNT(format->pieces, piece);
    RK_TRY(rk_parallel_for(ctx, (rk_loop){.count = count, .stage = "reading"}, read_piece, format));
    for (size_t i = 0; i < count; i++) {
        list *some = &((piece *)format->pieces.data)[i].rows;
        if (some->size)
            RK_TRY(list_append(rows, some->data, some->size));
        list_free(some);
    }
    return RK_OK;
}

/* pandas names columns "0,1,2" by default, which reads as a row. */
static bool starts_with_column_numbers(const table *numbers)
{
    const double *first = numbers->parsed.data;
    bool counts = numbers->row_count > 1;
    for (size_t i = 0; counts && i < numbers->layout->required; i++)
        counts = first[i] == (double)i;
    return counts;
}

static rk_status report_what_is_left_out(const dialect *format, table *out)
{
    char phrase[RK_MESSAGE_SIZE];
    if (!out->row_count && format->has_odd_heading)
        return RK_FAIL(RK_BAD_FORMAT, "no row has %s with commas, semicolons, tabs or spaces between them",
                       describe_row(out->layout, phrase));
    if (format->heading_count > 1)
        snprintf(out->warning, sizeof out->warning, "%zu rows before the numbers are taken as headings",
                 format->heading_count);
    else if (format->unused_column.length)
        snprintf(out->warning, sizeof out->warning, "columns such as \"%.*s\" are not read",
                 (int)RK_MIN(format->unused_column.length, 40), format->unused_column.at);
    else if (!format->heading_count && starts_with_column_numbers(out))
        snprintf(out->warning, sizeof out->warning,
                 "the first row counts 0,1,2 as a header may, but is read as data");
    return RK_OK;
}

rk_status read_delimited(rk_context *ctx, const uint8_t *bytes, size_t size, table *out)
{
    text in;
    dialect format = {.layout = out->layout};
    for (size_t field = 0; field < MAX_FIELDS; field++)
        format.columns[field] = field < out->layout->count ? (uint8_t)field : UNUSED;
    RK_TRY(text_open(bytes, size, &in));
    RK_TRY(read_preamble(&in, &format));
    rk_status status = read_pieces(ctx, in, &format, &out->parsed);
    for (size_t i = 0; i < LIST_COUNT(format.pieces, piece); i++)
        list_free(&((piece *)format.pieces.data)[i].rows);
    list_free(&format.pieces);
    out->cells = out->parsed.data;
    out->type = SCALAR_FLOAT64;
    out->column_count = out->layout->count;
    out->column_stride = sizeof(double);
    out->row_stride = out->column_count * sizeof(double);
    out->row_count = out->parsed.size / out->row_stride;
    return status == RK_OK ? report_what_is_left_out(&format, out) : status;
}
