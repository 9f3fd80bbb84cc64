#include "report.h"

#include <stdarg.h>
#include <stdio.h>

enum { MAX_COLUMNS = 8, TEXT_SIZE = 200 };

typedef struct row {
    struct row *next;
    char name[TEXT_SIZE];
    size_t count;
    comparison cells[MAX_COLUMNS];
} row;

struct table {
    table *next;
    char title[TEXT_SIZE];
    const char *columns[MAX_COLUMNS];
    bool is_count[MAX_COLUMNS];
    row *first, *last;
};

static table *find_table(report *r, const char *title)
{
    table **link = &r->first;
    while (*link && strcmp((*link)->title, title) != 0)
        link = &(*link)->next;
    if (!*link) {
        *link = NEW(table, 1);
        snprintf((*link)->title, TEXT_SIZE, "%s", title);
    }
    return *link;
}

table *report_row(report *r, const char *name, const char *title, ...)
{
    char text[TEXT_SIZE];
    va_list arguments;
    va_start(arguments, title);
    vsnprintf(text, sizeof text, title, arguments);
    va_end(arguments);

    table *t = find_table(r, text);
    row *added = NEW(row, 1);
    snprintf(added->name, TEXT_SIZE, "%s", name);
    *(t->last ? &t->last->next : &t->first) = added;
    t->last = added;
    return t;
}

void table_add(table *t, const char *column, comparison value)
{
    if (t->last->count == MAX_COLUMNS)
        die("a table has room for %d columns", MAX_COLUMNS);
    t->columns[t->last->count] = column;
    t->last->cells[t->last->count++] = value;
}

void table_add_count(table *t, const char *column, uint64_t count)
{
    table_add(t, column, (comparison){.ours = (double)count});
    t->is_count[t->last->count - 1] = true;
}

size_t report_ratios(const report *r, const char *title_start, const char *column, double *ratios,
                     size_t room)
{
    const table *t = r->first;
    while (t && strncmp(t->title, title_start, strlen(title_start)) != 0)
        t = t->next;
    size_t count = 0;
    for (const row *each = t ? t->first : NULL; each; each = each->next)
        for (size_t i = 0; i < each->count; i++)
            if (count < room && each->cells[i].ratio > 0 && strcmp(t->columns[i], column) == 0)
                ratios[count++] = each->cells[i].ratio;
    return count;
}

static comparison summarize(const table *t, size_t column)
{
    comparison logs = {0};
    double sum = 0, rows = 0;
    bool has_rival = false; /* then the rows without one are left out */
    for (const row *r = t->first; r; r = r->next)
        has_rival |= r->cells[column].ratio > 0;
    for (const row *r = t->first; r; r = r->next) {
        comparison cell = r->cells[column];
        if (cell.ours == 0 || (has_rival && cell.ratio == 0))
            continue;
        sum += cell.ours;
        rows++;
        logs.ours += log(cell.ours);
        logs.theirs += log(cell.theirs);
        logs.ratio += log(cell.ratio);
    }
    if (t->is_count[column] || rows == 0)
        return (comparison){.ours = sum};
    return (comparison){exp(logs.ours / rows), exp(logs.theirs / rows), exp(logs.ratio / rows)};
}

static int decimals_for(double value)
{
    return (value < 1) + (value < 10) + (value < 100);
}

static void print_row(const table *t, const row *r)
{
    printf("| %-13s |", r->name);
    for (size_t column = 0; column < r->count; column++) {
        comparison cell = r->cells[column];
        if (t->is_count[column])
            printf(" %.0f |", cell.ours);
        else if (cell.ours == 0)
            printf(" |");
        else if (cell.ratio == 0)
            printf(" %.*f |", decimals_for(cell.ours), cell.ours);
        else
            printf(" %.2fx (%.*f / %.*f) |", cell.ratio, decimals_for(cell.ours), cell.ours,
                   decimals_for(cell.theirs), cell.theirs);
    }
    printf("\n");
}

static void print_worst(const table *t, size_t columns)
{
    printf("| %-13s |", "**worst**");
    for (size_t column = 0; column < columns; column++) {
        const row *worst = NULL;
        for (const row *r = t->first; r; r = r->next)
            if (r->cells[column].ratio > 0 && (!worst || r->cells[column].ratio < worst->cells[column].ratio))
                worst = r;
        if (worst)
            printf(" %.2fx %s", worst->cells[column].ratio, worst->name);
        printf(" |");
    }
    printf("\n");
}

static void print_table(const table *t)
{
    row summary = {.name = "**mean**", .count = t->first->count};
    printf("\n### %s\n\n| scene         |", t->title);
    for (size_t column = 0; column < summary.count; column++)
        printf(" %s |", t->columns[column]);
    printf("\n|---|");
    for (size_t column = 0; column < summary.count; column++) {
        printf("--:|");
        summary.cells[column] = summarize(t, column);
    }
    printf("\n");
    for (const row *r = t->first; r; r = r->next)
        print_row(t, r);
    if (t->first != t->last) {
        print_row(t, &summary);
        print_worst(t, summary.count);
    }
}

void report_print(report *r)
{
    while (r->first) {
        table *t = r->first;
        print_table(t);
        while (t->first) {
            row *printed = t->first;
            t->first = printed->next;
            free(printed);
        }
        r->first = t->next;
        free(t);
    }
}
