/* NumPy's .npy, versions 1 to 3: a Python dictionary that describes an array, and then its bytes. */
#include "import/table.h"
#include "import/text.h"

/* Moves to the value of a key, whose name includes its quotes. */
static rk_status find_value(text header, const char *key, text *out)
{
    size_t length = strlen(key);
    for (*out = header; (size_t)(out->end - out->at) > length; out->at++) {
        if (memcmp(out->at, key, length) != 0)
            continue;
        out->at += length;
        while (out->at < out->end && (*out->at == ':' || *out->at == ' '))
            out->at++;
        return RK_OK;
    }
    return RK_FAIL(RK_BAD_FORMAT, "the .npy header has no %s", key);
}

static rk_status read_type(text header, table *out)
{
    static const char *const codes[] = {
        [SCALAR_INT8] = "i1'",    [SCALAR_UINT8] = "u1'",   [SCALAR_INT16] = "i2'",  [SCALAR_UINT16] = "u2'",
        [SCALAR_INT32] = "i4'",   [SCALAR_UINT32] = "u4'",  [SCALAR_INT64] = "i8'",  [SCALAR_UINT64] = "u8'",
        [SCALAR_FLOAT16] = "f2'", [SCALAR_FLOAT32] = "f4'", [SCALAR_FLOAT64] = "f8'"};
    text value;
    RK_TRY(find_value(header, "'descr'", &value));
    for (out->type = SCALAR_INT8; value.end - value.at >= 5 && out->type <= SCALAR_FLOAT64; out->type++) {
        out->is_big_endian = value.at[1] == '>';
        if (value.at[0] == '\'' && memcmp(value.at + 2, codes[out->type], 3) == 0)
            return RK_OK;
    }
    return RK_FAIL(RK_BAD_FORMAT,
                   "the array must hold plain floats or integers of up to 64 bits, not records or objects");
}

/* The last axis runs along a row, and the others count the rows. */
static rk_status read_shape(text header, table *out, size_t *axis_count)
{
    text value;
    RK_TRY(find_value(header, "'shape'", &value));
    out->row_count = 1;
    out->column_count = 1;
    while (value.at < value.end && *value.at != ')') {
        int64_t length;
        const char *end = parse_integer(value.at, value.end, &length);
        value.at = end ? end : value.at + 1;
        if (!end)
            continue;
        if (length < 0 || __builtin_mul_overflow(out->row_count, out->column_count, &out->row_count))
            return RK_FAIL(RK_BAD_FORMAT, "no array can have the shape in the .npy header");
        out->column_count = (size_t)length;
        ++*axis_count;
    }
    char phrase[RK_MESSAGE_SIZE];
    if (out->column_count != out->layout->required && out->column_count != out->layout->count)
        return RK_FAIL(RK_BAD_FORMAT, "the array's last axis has length %zu, but a row is %s",
                       out->column_count, describe_row(out->layout, phrase));
    return RK_OK;
}

static rk_status find_header(const uint8_t *bytes, size_t size, text *out)
{
    enum { VERSION_AT = 6, LENGTH_AT = 8, LEAST_SIZE = 12 };
    if (size < LEAST_SIZE)
        return RK_FAIL(RK_TRUNCATED, "the file ends within its .npy header");
    if (bytes[VERSION_AT] < 1 || bytes[VERSION_AT] > 3)
        return RK_FAIL(RK_VERSION_MISMATCH, "it is .npy version %u; 1 to 3 are read", bytes[VERSION_AT]);
    size_t length_size = bytes[VERSION_AT] == 1 ? 2 : 4;
    size_t length = load_bits(bytes + LENGTH_AT, length_size, false);
    if (!rk_fits(size, LENGTH_AT + length_size, length, 1))
        return RK_FAIL(RK_TRUNCATED, "the file ends within its .npy header");
    return text_open(bytes + LENGTH_AT + length_size, length, out);
}

rk_status read_npy(const uint8_t *bytes, size_t size, table *out)
{
    text header;
    text order;
    size_t axis_count = 0;
    RK_TRY(find_header(bytes, size, &header));
    RK_TRY(read_type(header, out));
    RK_TRY(read_shape(header, out, &axis_count));
    RK_TRY(find_value(header, "'fortran_order'", &order));
    bool by_columns = order.at < order.end && *order.at == 'T';
    if (by_columns && axis_count > 2)
        return RK_FAIL(RK_BAD_FORMAT, "an array in Fortran order must have two axes, not %zu", axis_count);
    out->cells = (const uint8_t *)header.end;
    size_t cell_size = scalar_size(out->type);
    size_t held = (size_t)(bytes + size - out->cells) / (cell_size * out->column_count);
    if (out->row_count != held)
        return RK_FAIL(out->row_count > held ? RK_TRUNCATED : RK_BAD_FORMAT,
                       "the header claims %zu rows, but the file holds %zu", out->row_count, held);
    out->row_stride = cell_size * (by_columns ? 1 : out->column_count);
    out->column_stride = cell_size * (by_columns ? out->row_count : 1);
    return RK_OK;
}
